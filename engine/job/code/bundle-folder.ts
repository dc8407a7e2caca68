import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchRoot } from '../../duckdb/scratch.ts';
import { FanjoinError } from '../../errors.ts';
import { ifPresent } from '../../store/local-files.ts';

/** A job's module and all that it imports, as one CommonJS script. It holds no absolute path. */
export interface Bundle {
  readonly digest: string;
  readonly script: string;
  readonly sourceMap: string;
}

/** Where workers find bundles: in their deployment, or in a private folder of the process that started them. */
export function bundleFolder(): string {
  return process.env.FANJOIN_CODE ?? join(scratchRoot(), 'code');
}

export function saveBundle(bundle: Bundle): void {
  const folder = bundleFolder();
  const file = join(folder, `${bundle.digest}.json`);
  mkdirSync(folder, { recursive: true });
  // A worker of another run may be reading it.
  writeFileSync(`${file}.${process.pid}`, JSON.stringify(bundle));
  renameSync(`${file}.${process.pid}`, file);
}

export function readBundle(digest: string): Bundle {
  const file = join(bundleFolder(), `${digest}.json`);
  const text = /^[0-9a-f]+$/.test(digest) && ifPresent('read', file, () => readFileSync(file, 'utf8'));
  if (text) return JSON.parse(text);
  throw new FanjoinError(
    'job',
    "The workers do not have this version of the job's code. Code reaches AWS only by deployment, so deploy it first.",
  );
}
