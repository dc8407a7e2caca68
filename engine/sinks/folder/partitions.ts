import { BUILD } from '../../build.ts';
import { digest } from '../../digest.ts';
import { groupBy } from '../../lists.ts';
import type { Clearing, Manifest, PartitionRecord } from '../../store/manifest.ts';
import { pairsOf } from '../../store/partition-folders.ts';
import { folderOf, joinPath } from '../../store/paths.ts';
import { sum } from '../../units.ts';
import type { Part } from '../parts.ts';
import type { Write } from '../sink.ts';

/** The rows of one sub-folder, in the output or on their way there. An output with no `partitionBy` has just one. */
export interface Partition extends PartitionRecord {
  /** '' or `column=value/`. */
  readonly folder: string;
  /** In row order. */
  readonly parts: readonly NumberedPart[];
}

/** `position` is among all the parts of its result. */
type NumberedPart = Part & { readonly position: number };

/** As text, a later run's sorts higher. */
export function stampOf({ stamp, nonce }: Write): string {
  return `${stamp}-${digest(nonce).slice(0, 8)}`;
}

/** The same for two spellings of one folder. */
export function identityOf({ folder }: Partition): string {
  return JSON.stringify(pairsOf(folder).map(([name, value]) => [name.toLowerCase(), value]));
}

export function valuesOf({ folder }: Partition): (string | null)[] {
  return pairsOf(folder).map(([, value]) => value);
}

/** The part that stands for an empty result is in none. */
export function storedPartitions(manifest: Manifest | undefined, root: string): Partition[] {
  if (!manifest) return [];
  const parts = manifest.files
    .filter(({ rows }) => rows > 0)
    .map(({ path, rows, bytes }) => ({ path: joinPath(root, path), folder: folderOf(path), rows, bytes }));
  return byFolder(parts).map(([folder, own]) => ({
    ...(manifest.partitions?.[folder] ?? { stamp: manifest.stamp }),
    folder,
    parts: own,
  }));
}

export function writtenPartitions(write: Write): Partition[] {
  const stamp = stampOf(write);
  return byFolder(write.parts).map(([folder, parts]) => ({
    stamp,
    params: write.paramsHash,
    backfill: write.backfill,
    fingerprint: digest([BUILD, write.columns, contentOf(parts)]),
    folder,
    parts,
  }));
}

export function clearingsOf(manifest: Manifest | undefined): readonly Clearing[] {
  return manifest ? (manifest.cleared ?? [{ stamp: manifest.stamp }]) : [];
}

/** Rows in no order are the same however they are divided into parts. A reused task's parts keep their paths. */
function contentOf(parts: readonly Part[]): unknown {
  if (parts.some(({ rowHashSum }) => rowHashSum === undefined)) return parts.map((part) => part.fileHash ?? part.path);
  const total = parts.reduce((soFar, { rowHashSum = '0' }) => soFar + BigInt(rowHashSum), 0n);
  return [String(total), sum(parts, ({ rows }) => rows)];
}

function byFolder(parts: readonly Part[]): [string, NumberedPart[]][] {
  const numbered = parts.map((part, position) => ({ ...part, position }));
  return [...groupBy(numbered, ({ folder }) => folder)];
}
