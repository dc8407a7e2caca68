import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { LOOPBACK_ONLY } from './loopback.ts';

export const INSTALL_MINIO = 'micromamba install -c conda-forge minio-server';

export interface Minio extends AsyncDisposable {
  readonly endpoint: string;
  /** The settings that point the AWS SDK at this server and at nothing else. */
  readonly env: Readonly<Record<string, string>>;
  createBucket(name: string): Promise<void>;
  /** Ends the server and deletes its data. */
  stop(): Promise<void>;
}

/** Starts an empty MinIO on a free loopback port. It ends with this process at the latest. */
export async function startMinio(settings: Readonly<Record<string, string>> = {}): Promise<Minio> {
  const { AWS_ACCESS_KEY_ID: accessKey, AWS_SECRET_ACCESS_KEY: secretKey } = LOOPBACK_ONLY;
  const port = await freePort();
  const endpoint = `http://127.0.0.1:${port}`;
  const folder = mkdtempSync(join(tmpdir(), 'fanjoin-minio-'));
  const flags = ['--quiet', '--address', `127.0.0.1:${port}`, '--certs-dir', join(folder, 'certs')];
  const server = spawn('minio', ['server', ...flags, join(folder, 'data')], {
    env: {
      PATH: process.env.PATH,
      HOME: folder,
      MINIO_ROOT_USER: accessKey,
      MINIO_ROOT_PASSWORD: secretKey,
      MINIO_BROWSER: 'off',
      MINIO_UPDATE: 'off',
      ...settings,
    },
  });
  let log = '';
  const note = (text: unknown): void => {
    log = `${log}${text}`.slice(-2000);
  };
  server.stdout.on('data', note);
  server.stderr.on('data', note);
  server.on('error', ({ message }) => note(`${message}. To install it: ${INSTALL_MINIO}`));
  const closed = new Promise((resolve) => server.on('close', resolve));
  const discard = (): void => {
    server.kill('SIGKILL');
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  };
  process.once('exit', discard);
  const stop = async (): Promise<void> => {
    process.off('exit', discard);
    discard();
    await closed;
  };

  for (let waited = 0; !(await isReady(endpoint)); waited += 50) {
    if (server.exitCode !== null || waited > 60_000) {
      await stop();
      throw new Error(`MinIO did not start: ${log}`);
    }
    await sleep(50);
  }
  return {
    endpoint,
    env: { ...LOOPBACK_ONLY, AWS_ENDPOINT_URL: endpoint },
    async createBucket(name) {
      const { Client } = await import('minio');
      await new Client({ endPoint: '127.0.0.1', port, useSSL: false, accessKey, secretKey }).makeBucket(name);
    },
    stop,
    [Symbol.asyncDispose]: stop,
  };
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

function isReady(endpoint: string): Promise<boolean> {
  return fetch(`${endpoint}/minio/health/cluster`).then(
    (response) => response.ok,
    () => false,
  );
}
