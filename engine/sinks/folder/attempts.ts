import { randomBytes } from 'node:crypto';
import pMap from 'p-map';
import { digest } from '../../digest.ts';
import { getJson, joinPath, type Store } from '../../store/index.ts';
import { KB, sum } from '../../units.ts';
import { replacesEverything } from '../layout.ts';
import type { Part } from '../parts.ts';
import type { Write } from '../sink.ts';

export const ATTEMPTS = '_publishing/';

/** The slowest that placing parts is expected to be. */
const PACE = { msPerPart: 5, bytesPerMs: 10 * KB };

/**
 * One run's try at publishing. It is open from when its marker is written in `ATTEMPTS` until the marker is deleted or
 * a manifest lists it as closed. Only an open attempt commits, a closed one never opens again, and parts are named
 * after their attempt. So a part that the manifest does not name, of an attempt that is not open, may always be deleted.
 */
export interface Attempt {
  /** In the form of a stamp. */
  readonly id: string;
  /** The same for every repeat of one run's publishing. */
  readonly write: string;
  /** The same for runs that replace the same partitions. */
  readonly scope: string;
  /** The version of the manifest when it was opened. */
  readonly base: string | null;
  /** By when it should be done. */
  readonly deadline: number;
}

/** How many attempts each write has opened in this process. */
const opened = new WeakMap<Write, number>();

export function markerPath(folder: string, id: string): string {
  return joinPath(folder, `${ATTEMPTS}${id}`);
}

/** The attempts that have a marker. */
export async function listAttempts(folder: string, store: Store): Promise<Attempt[]> {
  const markers: string[] = [];
  for await (const { path } of store.list(joinPath(folder, ATTEMPTS))) {
    if (/\/\d{13}-[0-9a-f]{8}$/.test(path)) markers.push(path);
  }
  const attempts = await pMap(markers, (path) => getJson<Attempt>(store, path), { concurrency: 16 });
  return attempts.filter((attempt) => attempt !== undefined);
}

/** Picks out the attempts of this write. */
export function belongsTo(write: Write): (attempt: Attempt) => boolean {
  const id = idOf(write);
  return (attempt) => attempt.write === id;
}

export async function openAttempt(
  write: Write,
  base: string | null,
  parts: readonly Part[],
  store: Store,
): Promise<Attempt> {
  const earlier = opened.get(write) ?? 0;
  opened.set(write, earlier + 1);
  const expectedMs = sum(parts, ({ bytes }) => PACE.msPerPart + bytes / PACE.bytesPerMs);
  const attempt = {
    id: `${write.stamp}-${randomBytes(4).toString('hex')}`,
    write: idOf(write),
    scope: scopeOf(write),
    base,
    deadline: Math.ceil(Date.now() + expectedMs * 4 ** earlier),
  };
  await store.write(markerPath(write.output.path, attempt.id), JSON.stringify(attempt), { durable: true });
  return attempt;
}

/**
 * Picks out the attempts that this write's commit is to close: those that it supersedes, and those that were overdue
 * before it began. To close one that is still at work costs it another attempt, and loses nothing.
 */
export function isOutlivedBy(write: Write): (attempt: Attempt) => boolean {
  const scope = scopeOf(write);
  return (attempt) => {
    const isOlder = Number.parseInt(attempt.id, 10) < write.stamp;
    return attempt.deadline < write.stamp || (isOlder && (attempt.scope === scope || replacesEverything(write.output)));
  };
}

function idOf({ nonce, parts, columns }: Write): string {
  return digest([nonce, parts, columns]);
}

function scopeOf({ output, parts }: Write): string {
  return digest(output.where ?? [...new Set(parts.map(({ folder }) => folder))].sort());
}
