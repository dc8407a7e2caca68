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
 * rest on: S3's to MinIO, and the others to moto.
 */
export async function gateway(policies, { minio, moto, stackId }) {
  const calls = [];
  const server = await serve(async (incoming, body, response) => {
    const service = /\/([^/]+)\/aws4_request/.exec(incoming.headers.authorization)[1];
    const deny = () => response.writeHead(403).end('<Error><Code>AccessDenied</Code></Error>');
    const needs = NEEDS[service](incoming, body.toString(), stackId);
    for (const [action, resource, context] of needs) {
      const allowed = await isAllowed(policies, action, resource, context);
      calls.push({ action, resource, ...context, allowed });
      if (!allowed) return deny();
    }
    const { method, url: path, headers } = incoming;
    const forwarded = request(service === 's3' ? minio : moto, { method, path, headers }, async (reply) => {
      // S3 admits that a key is missing only to those who may list the whole bucket.
      const [[action, resource]] = needs;
      const isMissing = reply.statusCode === 404 && action === 's3:GetObject';
      if (isMissing && !(await isAllowed(policies, 's3:ListBucket', resource.split('/')[0]))) {
        reply.resume();
        return deny();
      }
      reply.pipe(response.writeHead(reply.statusCode, reply.headers));
    });
    forwarded.on('error', () => response.destroy()).end(body);
  });
  return { ...server, calls };
}

/** By service: the actions, resources and condition keys that IAM checks for a request. */
const NEEDS = {
  cloudformation: (_, body, stackId) => [[`cloudformation:${new URLSearchParams(body).get('Action')}`, stackId]],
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
    const alsoRead = [headers['x-amz-copy-source'], headers['if-match'] && path].filter(Boolean);
    return [['s3:PutObject', arn(path)], ...alsoRead.map((source) => ['s3:GetObject', arn(source)])];
  },
};
