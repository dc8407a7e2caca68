import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

const errorBody = (code) => `<?xml version="1.0"?><Error><Code>${code}</Code><Message>Injected</Message></Error>`;

export const refuse =
  (status, code, headers = {}) =>
  ({ response }) =>
    response.writeHead(status, headers).end(errorBody(code));

const halfBody = async ({ response, forward }) => {
  const { status, headers, body } = await forward();
  if (body.length < 2) return;
  response.writeHead(status, headers).write(body.subarray(0, body.length >> 1));
  await sleep(5);
};

export const pass = async ({ response, forward }) => {
  const { status, headers, body } = await forward();
  response.writeHead(status, headers).end(body);
};

/** What S3 and the network can do to one request. */
export const FAULTS = {
  throttle: refuse(503, 'SlowDown'),
  keyThrottle: refuse(400, 'ThrottlingException'),
  serverError: refuse(500, 'InternalError'),
  conflict: (call) => (isConditionalWrite(call) ? refuse(409, 'ConditionalRequestConflict') : FAULTS.throttle)(call),
  errorInsideSuccess: (call) => refuse(isSlowWrite(call) ? 200 : 500, 'InternalError')(call),
  reset: ({ response }) => response.destroy(),
  stall: () => {},
  stallInBody: halfBody,
  cutBody: (call) => halfBody(call).then(() => call.response.destroy()),
  lostReply: (call) => call.forward().then(() => call.response.destroy()),
  /** The caller has given up and tried again by the time that the request arrives. */
  late: async ({ response, forward }) => {
    response.destroy();
    await sleep(20);
    await forward();
  },
};

function isConditionalWrite({ method, headers }) {
  return method !== 'GET' && Boolean(headers['if-match'] ?? headers['if-none-match']);
}

function isSlowWrite({ method, url, headers }) {
  return Boolean(headers['x-amz-copy-source']) || (method === 'POST' && url.includes('uploadId='));
}

/** A loopback server in front of an S3 endpoint. Set `choose` to a function from a request to what befalls it. */
export async function startProxy(target) {
  const inFlight = new Set();
  const server = createServer(async (incoming, response) => {
    const { method, url, headers } = incoming;
    const sent = await buffer(incoming).catch(() => undefined);
    if (!sent) return;
    const forward = async () => {
      const outgoing = request(target, { method, path: url, headers, agent: false }).end(sent);
      const [reply] = await once(outgoing, 'response');
      const { connection: _, ...replyHeaders } = reply.headers;
      return { status: reply.statusCode, headers: replyHeaders, body: await buffer(reply) };
    };
    const call = { method, url, headers, body: sent, response, forward, socket: incoming.socket };
    const handled = Promise.resolve((proxy.choose(call) ?? pass)(call)).catch(() => response.destroy());
    inFlight.add(handled);
    await handled;
    inFlight.delete(handled);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const proxy = {
    endpoint: `http://127.0.0.1:${server.address().port}`,
    choose: () => undefined,
    /** Stops the faults, and waits for late requests to arrive. */
    async calm() {
      proxy.choose = () => undefined;
      await Promise.all(inFlight);
    },
    stop() {
      server.closeAllConnections();
      server.close();
    },
  };
  return proxy;
}
