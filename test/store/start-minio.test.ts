import { execFile } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { folderWith } from '../support/files.ts';
import { hasMinio } from '../support/minio.ts';

test.runIf(hasMinio)('npm run start:minio prints the rows, and leaves no server or data', async () => {
  const TMPDIR = folderWith();
  const env = { ...process.env, TMPDIR };
  const { stdout, stderr } = await promisify(execFile)('npm', ['run', '--silent', 'start:minio'], { env });
  expect(stdout).toBe('product_id,locations\np1,2\np2,1\np3,1\np4,3\np5,0\n');
  await expect(fetch(/http:\/\/127\.0\.0\.1:\d+/.exec(stderr)[0])).rejects.toThrow();
  expect(readdirSync(TMPDIR).filter((name) => name.startsWith('fanjoin'))).toEqual([]);
});
