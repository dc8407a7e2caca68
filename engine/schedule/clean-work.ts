import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ifPresent } from '../store/local-files.ts';
import { isS3 } from '../store/paths.ts';
import { removeAbandonedFiles } from '../store/temporary-files.ts';
import { cachePath, receiptPath, WORK_LIFETIME_DAYS } from '../store/work-area.ts';
import { GB, parseBytes, sum } from '../units.ts';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const INTERVAL_MS = 5 * MINUTE;
const DEFAULT_SIZE = 10 * GB;
/** A run with no receipt that has not written its ledger for this long was killed. */
const SILENCE_MS = 6 * HOUR;
/** How long a caller has to read a run's rows. */
const READING_MS = HOUR;

/** A work folder may be one of the user's own, so nothing is removed unless it is named as we name things. */
const OWN_NAMES = {
  data: /^[0-9a-f]{32}-[0-9a-f]{8}(-\d+(-[0-9a-f]{32})?)?$/,
  cache: /^[0-9a-f]{32}\.json$/,
  runs: /^\d{8}T\d{6}-[0-9a-f]{8}$/,
};

interface Entry {
  readonly name: string;
  readonly path: string;
  readonly bytes: number;
  readonly age: number;
}

/** Keeps a local work folder within its age and size. It looks only every few minutes, and never fails a run. */
export async function pruneWork(work: string): Promise<void> {
  if (isS3(work)) return;
  try {
    const marker = join(work, 'cache', '.pruned');
    if (Math.abs(Date.now() - (statSync(marker, { throwIfNoEntry: false })?.mtimeMs ?? 0)) < INTERVAL_MS) return;
    writeFileSync(marker, new Date().toISOString());
    for (const kind of ['cache', 'runs'] as const) removeExpired(work, kind);
    shrink(work, removeExpired(work, 'data'));
  } catch {
    // Whatever was in the way, the next run tries again.
  }
}

function entries(work: string, kind: keyof typeof OWN_NAMES): Entry[] {
  const folder = join(work, kind);
  return (ifPresent('list', folder, () => readdirSync(folder)) ?? []).flatMap((name) => {
    const path = join(folder, name);
    const stats = OWN_NAMES[kind].test(name) && statSync(path, { throwIfNoEntry: false });
    return stats ? { name, path, bytes: stats.size, age: Date.now() - stats.mtimeMs } : [];
  });
}

/** No run adopts anything this old. Returns what is left. */
function removeExpired(work: string, kind: keyof typeof OWN_NAMES): Entry[] {
  removeAbandonedFiles(join(work, kind));
  const isExpired = ({ age }: Entry): boolean => age > WORK_LIFETIME_DAYS * 24 * HOUR;
  const all = entries(work, kind);
  for (const { path } of all.filter(isExpired)) rmSync(path, { recursive: true, force: true });
  return all.filter((entry) => !isExpired(entry));
}

/** Removes the oldest data, but only while no run is under way, since one may be counting on any of it. */
function shrink(work: string, data: Entry[]): void {
  let excess = sum(data, ({ bytes }) => bytes) - (parseBytes(process.env.FANJOIN_WORK_SIZE ?? '') ?? DEFAULT_SIZE);
  const needed = excess > 0 && dataInUse(work);
  if (!needed) return;
  const surplus: Entry[] = [];
  for (const entry of data.sort((a, b) => b.age - a.age)) {
    if (excess <= 0 || needed.has(entry.name)) continue;
    surplus.push(entry);
    excess -= entry.bytes;
  }
  // A run that starts after this cannot find the data, and one that has started meanwhile shows in the second look.
  for (const { name } of surplus) rmSync(cachePath(work, name.slice(0, 32)), { force: true });
  const stillNeeded = dataInUse(work);
  for (const { name, path } of surplus) if (stillNeeded && !stillNeeded.has(name)) rmSync(path, { force: true });
}

/** The names of the data that holds the rows of recent runs. Undefined while a run is under way. */
function dataInUse(work: string): Set<string> | undefined {
  const names = new Set<string>();
  for (const { name: id, path, age } of entries(work, 'runs')) {
    if (age < SILENCE_MS && !existsSync(receiptPath({ work, id }))) return undefined;
    const result = age < READING_MS && ifPresent('read', path, () => readFileSync(join(path, 'result.json'), 'utf8'));
    for (const [name] of (result || '').matchAll(/[0-9a-f]{32}-[0-9a-f]{8}/g)) names.add(name);
  }
  return names;
}
