import type { ReadContext } from '../../formats/format.ts';
import { sum } from '../../units.ts';
import { spelledOut } from '../nested-fields.ts';
import type { DataFile, Partition, PinRequest, Snapshot, TableProvider } from '../providers/provider.ts';
import { prunableColumns, prune } from '../prune.ts';
import type { AddedFile } from './actions.ts';
import { locate, vectorOf } from './locations.ts';
import { listLog, segmentOf } from './log-files.ts';
import { replay } from './replay.ts';
import { columnsOf, type DeltaColumn } from './schema.ts';
import { boundsOf, rowsOf } from './statistics.ts';
import { chosenVersion } from './time-travel.ts';

export const delta: TableProvider = { pin: pinDelta };

/** A Delta Lake table, as its protocol says to read one. No data file is opened to pin it. */
export async function pinDelta(request: Omit<PinRequest, 'listing'>, context: ReadContext): Promise<Snapshot> {
  const { name, spec, folder, wanted } = request;
  const log = await listLog(folder, context.store);
  const version = await chosenVersion(request, log, context.store);
  using state = await replay(folder, segmentOf(version, log, folder), context);
  const columns = columnsOf(state.protocol, state.metadata, folder);
  const keys = new Set(state.metadata.partitionColumns?.map((key) => key.toLowerCase()));
  const partitioned = columns.filter((column) => keys.has(column.name.toLowerCase()));
  const known = prunableColumns(columns, spec, wanted).map((column) => ({
    ...column,
    inPath: partitioned.includes(column),
  }));
  const bounded = known.filter(({ inPath }) => !inPath);

  // By path, should a writer have added a file again without removing it.
  const live = new Map<string, DataFile & { rows: number }>();
  for await (const add of state.files()) {
    const path = locate(add.path, folder);
    const deletes = add.deletionVector ? [vectorOf(add.deletionVector, folder)] : undefined;
    live.set(path, {
      path,
      bytes: add.size,
      version: '',
      rows: rowsOf(add),
      partition: partitionOf(add, partitioned),
      bounds: boundsOf(add, bounded),
      overlay: { deletes, written: add.modificationTime },
    });
  }
  const ordered = [...live.values()].sort((a, b) => (a.path < b.path ? -1 : 1));
  const files = await prune(ordered, known, wanted, context.session);
  const fields = columns.map(({ physicalName: _, ...field }) => field);
  return {
    id: String(version),
    files: files.map(({ rows: _, ...file }) => file),
    schema: {
      settings: { format: 'parquet', closed: true },
      columns: await spelledOut(fields, name, context.session),
      partitionBy: partitioned.map((column) => column.name),
      rows: sum(files, ({ rows }) => rows),
    },
  };
}

/** The log spells NULL as nothing or as empty text, and bytes as the text that they are in UTF-8. */
function partitionOf({ partitionValues }: AddedFile, columns: readonly DeltaColumn[]): Partition {
  const values = new Map(Object.entries(partitionValues ?? {}).map(([key, value]) => [key.toLowerCase(), value]));
  const asBytes = (text: string): string => Buffer.from(text).toString('hex').replace(/../g, '\\x$&');
  const pairs = columns.map(({ name, type, physicalName }) => {
    const text = values.get(physicalName.toLowerCase()) || null;
    return [name, text && type === 'BLOB' ? asBytes(text) : text];
  });
  return Object.fromEntries(pairs);
}
