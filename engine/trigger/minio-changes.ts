import type { IncomingMessage } from 'node:http';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { FanjoinError, messageOf } from '../errors.ts';
import { currentService, locate } from '../store/s3/client.ts';
import { type ChangeListener, formDecode } from './change.ts';

/** MinIO sends a blank twice a second, so this much silence is a dead connection. */
const SILENCE_MS = 10_000;
const RECONNECT_MS = 1000;

interface Notification {
  readonly Records?: readonly { readonly eventName: string; readonly s3: { readonly object: { key: string } } }[];
}

/** Listens to MinIO's events under a path, reconnecting whenever it must. It resolves once it is listening. */
export async function listenToMinio(path: string, { signal, onChange, onGap }: ChangeListener): Promise<void> {
  const read = async (stream: IncomingMessage): Promise<void> => {
    for await (const line of createInterface(stream)) {
      for (const { eventName, s3 } of (JSON.parse(line.trim() || '{}') as Notification).Records ?? []) {
        const key = formDecode(s3.object.key);
        onChange({
          path: `s3://${locate(path).Bucket}/${key}`,
          kind: /Created/.test(eventName) ? 'created' : 'removed',
        });
      }
    }
  };
  const keepReading = async (first: IncomingMessage): Promise<void> => {
    let stream: IncomingMessage | undefined = first;
    while (!signal.aborted) {
      if (stream) await read(stream).catch(() => stream?.destroy());
      await sleep(RECONNECT_MS, undefined, { signal }).catch(() => {});
      stream = await subscribe(path, signal).catch(() => undefined);
      if (stream) onGap();
    }
  };
  void keepReading(await subscribe(path, signal));
}

/** The SDK has no command for this request, so it only signs and sends it. */
async function subscribe(path: string, abortSignal: AbortSignal): Promise<IncomingMessage> {
  const service = await currentService();
  const refuse = (reason: string): never => {
    const advice = 'watch works on local folders and MinIO. On AWS, name the job in the Fanjoin construct.';
    throw new FanjoinError('job', `Cannot watch ${path}: ${reason}\n${advice}`);
  };
  const url = new URL(service.endpoint ?? refuse('AWS_ENDPOINT_URL is not set.'));
  const { Bucket, Key: prefix } = locate(path);
  const { signer, requestHandler } = service.clientFor(Bucket).config;
  const request = await (await signer()).sign({
    method: 'GET',
    protocol: url.protocol,
    hostname: url.hostname,
    port: Number(url.port) || undefined,
    path: `${url.pathname.replace(/\/$/, '')}/${Bucket}`,
    query: { events: ['s3:ObjectCreated:*', 's3:ObjectRemoved:*'], prefix },
    headers: { host: url.host },
  });
  const { response } = await requestHandler.handle(request, { abortSignal }).catch((error) => refuse(messageOf(error)));
  const stream: IncomingMessage = response.body;
  if (response.statusCode === 200 && !/xml/.test(response.headers['content-type'] ?? '')) {
    return stream.setTimeout(SILENCE_MS, () => stream.destroy(new Error('The server fell silent.')));
  }
  stream.destroy();
  return refuse(`${url.origin} answered a request for the bucket's events with status ${response.statusCode}.`);
}
