import { afterAll, afterEach, beforeAll, vi } from 'vitest';
import { hasMinio, useMinio } from '../support/minio.ts';
import { startProxy } from './proxy.ts';

/** As `useMinio`, with every request going through `proxy` and deadlines short enough to meet in a test. */
export function useFaultyMinio() {
  const minio = useMinio();
  const proxy = { current: undefined };
  beforeAll(async () => {
    if (!hasMinio) return;
    proxy.current = await startProxy(minio.endpoint);
    vi.stubEnv('AWS_ENDPOINT_URL', proxy.current.endpoint);
    vi.stubEnv('FANJOIN_S3_PATIENCE_MS', '150');
  });
  afterEach(() => proxy.current?.calm());
  afterAll(() => {
    proxy.current?.stop();
    vi.unstubAllEnvs();
  });
  return {
    folderWith: minio.folderWith,
    calm: () => proxy.current.calm(),
    inject(choose) {
      proxy.current.choose = choose;
    },
  };
}
