import { mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { createStore } from '../engine/store/index.ts';

/** Lends a new folder, and then clears it, and the folder of the same name below `s3`. */
export async function inScratch<T>(
  parent: string,
  s3: string | undefined,
  work: (scratch: string) => Promise<T>,
): Promise<T> {
  const scratch = mkdtempSync(join(parent, 'run-'));
  try {
    return await work(scratch);
  } finally {
    rmSync(scratch, { recursive: true });
    const store = createStore();
    const paths: string[] = [];
    if (s3) for await (const { path } of store.list(`${s3}${scratch}`)) paths.push(path);
    await store.delete(paths);
  }
}
