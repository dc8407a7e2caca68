import { afterAll, beforeAll } from 'vitest';
import { createStore } from '../../engine/store/index.ts';
import { INSTALL_MINIO, startMinio } from '../../scripts/minio.ts';
import { hasProgram } from './needs.ts';

export const hasMinio = hasProgram('minio', INSTALL_MINIO);

/**
 * Runs a MinIO for the enclosing file or `describe`, with `process.env` pointing at it. Guard the tests with
 * `describe.runIf(hasMinio)`.
 */
export function useMinio() {
  let server = null;
  let previousEndpoint = '';
  let folders = 0;
  beforeAll(async () => {
    if (!hasMinio) return;
    server = await startMinio();
    await server.createBucket('test');
    previousEndpoint = process.env.AWS_ENDPOINT_URL;
    process.env.AWS_ENDPOINT_URL = server.endpoint;
  });
  afterAll(async () => {
    if (!server) return;
    process.env.AWS_ENDPOINT_URL = previousEndpoint;
    await server.stop();
  });
  return {
    get endpoint() {
      return server.endpoint;
    },
    get env() {
      return server.env;
    },
    createBucket: (name) => server.createBucket(name),
    /** A new `s3://` folder, with no trailing slash, holding these files by relative path. */
    async folderWith(files = {}) {
      const folder = `s3://test/case-${++folders}`;
      const store = createStore();
      await Promise.all(Object.entries(files).map(([name, content]) => store.write(`${folder}/${name}`, content)));
      return folder;
    },
  };
}
