/** The region and the name that a request is signed with. */
export interface Signing {
  readonly service: string;
  readonly region?: string;
}

const AWS_HOST = /^(glue|s3tables)(?:-fips)?\.([a-z]{2}(?:-[a-z]+)+-\d+)\.(?:amazonaws\.com(?:\.cn)?|api\.aws)$/;

/** By the variable that sets it, the service whose name an endpoint expects. */
const CONFIGURED_ENDPOINTS = {
  AWS_ENDPOINT_URL_GLUE: 'glue',
  AWS_ENDPOINT_URL_S3TABLES: 's3tables',
  AWS_ENDPOINT_URL: 's3tables',
};

/** Undefined for any host but AWS's own and those that the SDK is set to use: a signature would show them a token. */
export function signingFor({ protocol, host, origin }: URL): Signing | undefined {
  const [, service, region] = AWS_HOST.exec(host) ?? [];
  if (service && protocol === 'https:') return { service, region };
  const configured = Object.entries(CONFIGURED_ENDPOINTS).find(([variable]) => {
    const endpoint = process.env[variable] ?? '';
    return URL.canParse(endpoint) && new URL(endpoint).origin === origin;
  });
  return configured && { service: configured[1] };
}

/** The headers of a request with its SigV4 signature, from the same credentials as every other call to AWS. */
export async function signedHeaders(
  url: URL,
  request: { readonly method: string; readonly headers: Record<string, string>; readonly body?: string },
  { service, region }: Signing,
): Promise<Record<string, string>> {
  const { withGlue } = await import('./glue-client.ts');
  return withGlue(async ({ config }) => {
    const { protocol, hostname, host, pathname: path, searchParams } = url;
    const headers = { ...request.headers, host };
    const unsigned = { ...request, protocol, hostname, path, query: Object.fromEntries(searchParams), headers };
    const signingRegion = region ?? (await config.region());
    const signer = await config.signer({ name: 'sigv4', signingName: service, signingRegion, properties: {} });
    return (await signer.sign(unsigned)).headers;
  });
}
