import { setTimeout } from 'node:timers/promises';
import { FanjoinError, messageOf } from '../../errors.ts';
import { jsonText, parseJson } from '../json.ts';
import { UnknownOutcome } from './catalog.ts';
import { signedHeaders, signingFor } from './signing.ts';

export interface Reply {
  readonly status: number;
  readonly text: string;
}

const TIMEOUT_MS = 60_000;
const MOST_ATTEMPTS = 5;
const FIRST_PAUSE_MS = 100;

/** Outlasts passing faults. */
export async function get(url: URL): Promise<Reply> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await send(url, 'GET');
    } catch (error) {
      if (!(error instanceof UnknownOutcome)) throw error;
      if (attempt === MOST_ATTEMPTS) throw new FanjoinError('run', error.message, { cause: error });
      await setTimeout(FIRST_PAUSE_MS * 2 ** attempt * Math.random());
    }
  }
}

/** Is sent once. Throws `UnknownOutcome` if the catalog may or may not have acted on it. */
export function post(url: URL, body: object): Promise<Reply> {
  return send(url, 'POST', jsonText(body));
}

export function bodyOf<Body>(reply: Reply, url: URL): Body {
  if (reply.status !== 200) throw new FanjoinError('run', describeReply(reply, url));
  try {
    return parseJson(reply.text) as Body;
  } catch {
    throw new FanjoinError('job', `${url.origin}${url.pathname} does not answer as an Iceberg REST catalog does.`);
  }
}

async function send(url: URL, method: string, body?: string): Promise<Reply> {
  const request = { method, headers: { 'content-type': 'application/json' }, body };
  const signing = signingFor(url);
  const headers = signing ? await signedHeaders(url, request, signing) : request.headers;
  let reply: Reply;
  try {
    // A redirect is not followed, since it could lead anywhere.
    const response = await fetch(url, {
      ...request,
      headers,
      redirect: 'manual',
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    reply = { status: response.status, text: await response.text() };
  } catch (error) {
    const reason = messageOf((error as Error).cause ?? error);
    throw new UnknownOutcome(`The catalog at ${url.origin} does not answer: ${reason}`, { cause: error });
  }
  if (reply.status >= 500 || [408, 429].includes(reply.status)) throw new UnknownOutcome(describeReply(reply, url));
  return reply;
}

function describeReply({ status, text }: Reply, url: URL): string {
  const [, message = text.slice(0, 200)] = /"message"\s*:\s*"((?:[^"\\]|\\.)*)"/i.exec(text) ?? [];
  const isUnsigned = [401, 403].includes(status) && !signingFor(url);
  const advice = isUnsigned
    ? "\nRequests are signed only for AWS's own hosts, and for one that AWS_ENDPOINT_URL_S3TABLES or AWS_ENDPOINT_URL_GLUE names."
    : '';
  return `The catalog at ${url.origin} answered ${status} for ${url.pathname}: ${message.trim()}${advice}`;
}
