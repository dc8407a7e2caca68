import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { runSimulation } from '@cloud-copilot/iam-simulate';

export const ACCOUNT = '123456789012';

export async function isAllowed(policies, action, resource, contextVariables = {}) {
  const principal = `arn:aws:iam::${ACCOUNT}:role/caller`;
  const { errors, overallResult } = await runSimulation(
    {
      identityPolicies: policies.map((policy, position) => ({ name: `policy${position}`, policy })),
      serviceControlPolicies: [],
      resourceControlPolicies: [],
      request: { principal, action, resource: { resource, accountId: ACCOUNT }, contextVariables },
    },
    {},
  );
  if (errors) throw new Error(`${action} on ${resource}: ${JSON.stringify(errors)}`);
  return overallResult === 'Allowed';
}

/** A loopback server that hands each whole request to `answer`. */
export async function serve(answer) {
  const server = createServer(async (incoming, response) => answer(incoming, await buffer(incoming), response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  return { port, endpoint: `http://127.0.0.1:${port}`, stop: () => server.close().closeAllConnections() };
}

/**
 * One role's way to AWS. It records every call, refuses those that the role's policies do not allow, and passes the
 * rest on: S3's to MinIO, and the others to moto. `interfere` may name an error for an action to meet instead.
 */
export async function gateway(policies, { minio, moto, stackId, interfere }) {
  const calls = [];
  const server = await serve(async (incoming, body, response) => {
    const service = /\/([^/]+)\/aws4_request/.exec(incoming.headers.authorization)[1];
    const deny = () => response.writeHead(403).end('<Error><Code>AccessDenied</Code></Error>');
    const mode = incoming.headers['x-amz-s3session-token'];
    if (mode) {
      if (mode !== 'ReadWrite' && !['GET', 'HEAD'].includes(incoming.method)) return deny();
      // MinIO knows no sessions, so the bucket that stands in for a directory bucket is open to anyone on loopback.
      delete incoming.headers.authorization;
      return forward(incoming, body, minio, response, (reply) => relay(reply, response));
    }
    if (incoming.url.includes('?session')) return (await openSession(incoming, policies, calls, response)) || deny();
    const needs = NEEDS[service](incoming, body.toString(), stackId);
    for (const [action, resource, context] of needs) {
      const allowed = await isAllowed(policies, action, resource, context);
      calls.push({ action, resource, ...context, allowed });
      if (!allowed) return deny();
    }
    const fault = interfere(needs[0][0]);
    if (fault) return response.writeHead(400).end(JSON.stringify({ __type: fault }));
    forward(incoming, body, service === 's3' ? minio : moto, response, async (reply) => {
      // S3 admits that a key is missing only to those who may list the whole bucket.
      const [[action, resource]] = needs;
      const isMissing = reply.statusCode === 404 && action === 's3:GetObject';
      if (isMissing && !(await isAllowed(policies, 's3:ListBucket', resource.split('/')[0]))) {
        reply.resume();
        return deny();
      }
      relay(reply, response);
    });
  });
  return { ...server, calls };
}

function forward({ method, url: path, headers }, body, target, response, onReply) {
  request(target, { method, path, headers }, onReply)
    .on('error', () => response.destroy())
    .end(body);
}

const relay = (reply, response) => reply.pipe(response.writeHead(reply.statusCode, reply.headers));

const directoryArn = (path) => `arn:aws:s3express:us-east-1:${ACCOUNT}:bucket/${/[^/?]+/.exec(path)[0]}`;

/** Answers CreateSession with the widest session that the policies allow, whose token is its mode. */
async function openSession({ url }, policies, calls, response) {
  const [action, resource] = ['s3express:CreateSession', directoryArn(url)];
  for (const mode of ['ReadWrite', 'ReadOnly']) {
    if (!(await isAllowed(policies, action, resource, { 's3express:SessionMode': mode }))) continue;
    calls.push({ action, resource, mode, allowed: true });
    const expiration = new Date(Date.now() + 300_000).toISOString();
    const credentials = { AccessKeyId: 'a', SecretAccessKey: 'b', SessionToken: mode, Expiration: expiration };
    const fields = Object.entries(credentials).map(([name, value]) => `<${name}>${value}</${name}>`);
    return response.end(`<CreateSessionResult><Credentials>${fields.join('')}</Credentials></CreateSessionResult>`);
  }
  calls.push({ action, resource, allowed: false });
}

/** By service: the actions, resources and condition keys that IAM checks for a request. */
const NEEDS = {
  cloudformation: (_, body, stackId) => [[`cloudformation:${new URLSearchParams(body).get('Action')}`, stackId]],
  glue({ headers }, body) {
    const { DatabaseName, Name, TableName, TableInput } = JSON.parse(body);
    const table = DatabaseName && `table/${DatabaseName}/${TableName ?? TableInput?.Name ?? Name}`;
    const resources = ['catalog', `database/${DatabaseName ?? Name}`, table].filter(Boolean);
    const action = `glue:${headers['x-amz-target'].split('.')[1]}`;
    return resources.map((resource) => [action, `arn:aws:glue:us-east-1:${ACCOUNT}:${resource}`]);
  },
  states({ headers }, body) {
    const { executionArn, stateMachineArn } = JSON.parse(body);
    return [[`states:${headers['x-amz-target'].split('.')[1]}`, executionArn ?? stateMachineArn]];
  },
  s3({ method, url, headers }, body) {
    const arn = (path) => `arn:aws:s3:::${decodeURIComponent(path).replace(/^\//, '')}`;
    const [path, search] = url.split('?');
    const query = new URLSearchParams(search);
    const bucket = arn(path.split('/')[1]);
    if (query.has('list-type')) return [['s3:ListBucket', bucket, { 's3:prefix': query.get('prefix') ?? '' }]];
    if (query.has('uploads') && method === 'GET') return [['s3:ListBucketMultipartUploads', bucket]];
    if (query.has('delete')) {
      return [...body.matchAll(/<Key>(.*?)<\/Key>/g)].map(([, key]) => ['s3:DeleteObject', `${bucket}/${key}`]);
    }
    if (method === 'DELETE')
      return [[query.has('uploadId') ? 's3:AbortMultipartUpload' : 's3:DeleteObject', arn(path)]];
    if (method === 'GET' || method === 'HEAD') return [['s3:GetObject', arn(path)]];
    const needs = [['s3:PutObject', arn(path)]];
    if (headers['if-match']) needs.push(['s3:GetObject', arn(path)]);
    const source = headers['x-amz-copy-source'];
    if (!source) return needs;
    if (!query.has('uploadId') && headers['x-amz-object-annotation-directive'] !== 'EXCLUDE') {
      needs.push(['s3:PutObjectAnnotation', arn(path)]);
    }
    const isDirectory = source.includes('--x-s3/');
    return [...needs, isDirectory ? ['s3express:CreateSession', directoryArn(source)] : ['s3:GetObject', arn(source)]];
  },
};
