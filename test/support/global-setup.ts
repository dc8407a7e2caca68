import { execFileSync } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { LOOPBACK_ONLY } from '../../scripts/loopback.ts';

/** Builds the package, since tests call what users call, and keeps every test off the network and the user's cache. */
export default function setup() {
  execFileSync('npx', ['tsx', 'scripts/build.ts'], { stdio: 'inherit' });
  const root = mkdtempSync(join(tmpdir(), 'fanjoin-test-'));
  Object.assign(process.env, LOOPBACK_ONLY, { TMPDIR: root, XDG_CACHE_HOME: join(root, 'cache') });
  for (const name of ['AWS_PROFILE', 'AWS_SESSION_TOKEN', 'AWS_ENDPOINT_URL_S3', 'AWS_ENDPOINT_URL_SFN']) {
    delete process.env[name];
  }
  return () => rm(root, { recursive: true, force: true });
}
