import { rmSync, statSync } from 'node:fs';
import { basename } from 'node:path/posix';
import { digest } from '../../digest.ts';
import { identifier } from '../../duckdb/sql-text.ts';
import { FanjoinError } from '../../errors.ts';
import type { Column } from '../../model/column.ts';
import type { ObjectInfo } from '../../model/object.ts';
import { joinPath } from '../../store/index.ts';
import { type Manifest, partPath } from '../../store/manifest.ts';
import type { Copy } from '../copies.ts';
import { uniqueNames } from '../encoding.ts';
import { folderLayout, replacesEverything } from '../layout.ts';
import { type Part, writeFile } from '../parts.ts';
import type { SinkContext, Write } from '../sink.ts';
import type { Change } from './change.ts';
import { type PartSet, type PartShape, rowsOfPart } from './part-rows.ts';
import { identityOf, type Partition } from './partitions.ts';
import { commonColumns, namesake } from './schema.ts';

/** Every part of the output as it is to be after a change, and where each comes from. */
export interface Version {
  readonly columns: readonly Column[];
  readonly partitions: readonly PlacedPartition[];
  readonly rewritesOlderParts: boolean;
}

export interface PlacedPartition extends Partition {
  /** Absent if its parts stay where they are. */
  readonly transfer?: 'copy' | { readonly convertFrom: PartShape };
}

/** A part that an attempt must place. */
export interface Placement extends Copy {
  readonly part: Part;
  readonly convertFrom?: PartShape;
}

/** `present` has the parts that are in the folders that the change adds to. */
export async function versionAfter(
  change: Change,
  write: Write,
  manifest: Manifest | undefined,
  present: ReadonlyMap<string, ObjectInfo>,
  context: SinkContext,
): Promise<Version> {
  const { keys, kept, added, removed, isSameLayout } = change;
  const { format } = folderLayout(write.output);
  const inFiles = (columns: readonly Column[]): Column[] => columns.filter((column) => !namesake(keys, column));
  const setOf = (columns: readonly Column[], partitions: readonly Partition[]): PartSet => ({
    format,
    columns: inFiles(columns),
    parts: partitions.flatMap(({ parts }) => parts),
  });
  const result = uniqueNames(write.columns);
  const [older, newer] = [setOf(manifest?.columns ?? [], kept), setOf(result, added)];

  let columns: readonly Column[] = result;
  if (manifest && isSameLayout && (kept.length > 0 || (removed.length > 0 && !replacesEverything(write.output)))) {
    columns = added.length === 0 ? manifest.columns : await joinedColumns(manifest, older, newer, write, context);
  }
  columns = columns.map((column) => (added.length > 0 && namesake(keys, column)) || column);

  const isAsWanted = (set: PartSet): boolean => JSON.stringify(set.columns) === JSON.stringify(inFiles(columns));
  const mayStay = isSameLayout && isAsWanted(older);
  const isIntact = ({ parts }: Partition): boolean =>
    parts.every(({ path, bytes }) => present.get(basename(path))?.bytes === bytes);
  const replaced = new Map(removed.map((partition) => [identityOf(partition), partition]));
  const arriving = added.map((partition): PlacedPartition => {
    const old = replaced.get(identityOf(partition));
    if (old && mayStay && old.fingerprint === partition.fingerprint && isIntact(old)) {
      return { ...partition, folder: old.folder, parts: old.parts };
    }
    return { ...partition, transfer: isAsWanted(newer) ? 'copy' : { convertFrom: newer } };
  });
  const staying = mayStay ? kept : kept.map((partition) => ({ ...partition, transfer: { convertFrom: older } }));
  const partitions = [...staying, ...arriving].sort((a, b) => (a.folder < b.folder ? -1 : 1));
  return { columns, partitions, rewritesOlderParts: !mayStay && kept.length > 0 };
}

/** A column that the result lacks is NULL in its rows, unless no older row is left to need it. */
async function joinedColumns(
  manifest: Manifest,
  older: PartSet,
  newer: PartSet,
  write: Write,
  context: SinkContext,
): Promise<Column[]> {
  const common = await commonColumns(older, newer, write.output.path, context);
  const all = [...manifest.columns, ...common.slice(older.columns.length)];
  const needed = older.parts.length > 0 ? all : all.filter((column) => namesake(uniqueNames(write.columns), column));
  return needed.map((column) => namesake(common, column) ?? column);
}

/** Within an attempt the same name means the same bytes, so a repeat can skip the parts that are there. */
export function placementsOf(
  partition: PlacedPartition,
  { columns }: Version,
  attempt: string,
  write: Write,
): Placement[] {
  const { transfer, folder, parts } = partition;
  if (transfer === undefined) return [];
  const convertFrom = transfer === 'copy' ? undefined : transfer.convertFrom;
  const sources = parts.map(({ path }) => path);
  const tag = BigInt(`0x${digest([folder, sources, convertFrom && columns]).slice(0, 13)}`);
  return parts.map((part, index) => {
    const isAsWritten = !convertFrom && part.folder === folder;
    const number = isAsWritten ? String(part.position) : `${tag}${String(index).padStart(5, '0')}`;
    const to = joinPath(write.output.path, partPath(attempt, folder, number, folderLayout(write.output).format));
    return { from: part.path, to, bytes: part.bytes, part, convertFrom };
  });
}

/** Writes a part again with other columns, and returns its new size. */
export async function convert(
  { part, to }: Placement,
  from: PartShape,
  columns: readonly Column[],
  context: SinkContext,
): Promise<number> {
  using rows = await rowsOfPart(part, from, context);
  const values = columns.map((column) => {
    const value = namesake(from.columns, column) ? identifier(column.name) : 'NULL';
    return `CAST(${value} AS ${column.type})`;
  });
  const query = `SELECT ${values.join(', ')} FROM (${rows.query})`;
  const written = await writeFile(context.session, query, columns, folderLayout({ path: to, format: from.format }));
  if (written.rows !== part.rows) {
    const counts = `${written.rows} rows, and its manifest says ${part.rows}`;
    throw new FanjoinError('data', `${part.path} has ${counts}. Write that partition again.`);
  }
  await context.store.write(to, { concat: [written.file] }, { durable: true });
  const { size } = statSync(written.file);
  rmSync(written.file);
  return size;
}
