import pMap from 'p-map';
import { sum } from '../../units.ts';
import type { DataFile, Partition, TableProvider } from '../providers/provider.ts';
import { prune } from '../prune.ts';
import { checkType } from '../settings.ts';
import type { AddedFile } from './actions.ts';
import { locate, vectorOf } from './locations.ts';
import { listLog, segmentOf } from './log-files.ts';
import { replay } from './replay.ts';
import { columnsOf, type DeltaColumn } from './schema.ts';
import { boundsOf, rowsOf } from './statistics.ts';
import { chosenVersion } from './time-travel.ts';

/** A Delta Lake table, as its protocol says to read one. No data file is opened to pin it. */
export const delta: TableProvider = {
  async pin(request, context) {
    const { name, spec, folder, wanted } = request;
    const log = await listLog(folder, context.store);
    const version = await chosenVersion(request, log, context.store);
    using state = await replay(folder, segmentOf(version, log, folder), context);
    const columns = columnsOf(state.protocol, state.metadata, folder);
    const keys = new Set(state.metadata.partitionColumns?.map((key) => key.toLowerCase()));
    const isKey = ({ field }: DeltaColumn): boolean => keys.has(field.name.toLowerCase());
    const redeclared = new Set(Object.keys(spec.types ?? {}).map((key) => key.toLowerCase()));
    const mentioned = new Set(wanted.flat().flatMap((predicate) => predicate.columns.map((key) => key.toLowerCase())));
    const conditioned = columns.filter(
      ({ field }) => mentioned.has(field.name.toLowerCase()) && !redeclared.has(field.name.toLowerCase()),
    );

    const partitionColumns = columns.filter(isKey);
    const boundedColumns = conditioned.filter((column) => !isKey(column));
    // By path, as Spark has it, should a writer have added a file again without removing it.
    const live = new Map<string, DataFile & { rows: number }>();
    for await (const add of state.files()) {
      const path = locate(add.path, folder);
      const deletes = add.deletionVector ? [vectorOf(add.deletionVector, folder)] : undefined;
      live.set(path, {
        path,
        bytes: add.size,
        version: '',
        rows: rowsOf(add),
        partition: partitionOf(add, partitionColumns),
        bounds: boundsOf(add, boundedColumns),
        overlay: { deletes, written: add.modificationTime },
      });
    }
    const known = conditioned.map((column) => ({ ...column.field, inPath: isKey(column) }));
    const files = await prune(
      [...live.values()].sort((a, b) => (a.path < b.path ? -1 : 1)),
      known,
      wanted,
      context.session,
    );
    const spelled = async ({ field }: DeltaColumn) =>
      field.children
        ? { ...field, type: await checkType(field.type, `The type of ${name}.${field.name}`, context.session) }
        : field;
    return {
      id: String(version),
      files: files.map(({ rows: _, ...file }) => file),
      schema: {
        settings: { format: 'parquet', closed: true },
        columns: await pMap(columns, spelled, { concurrency: 1 }),
        partitionBy: partitionColumns.map(({ field }) => field.name),
        rows: sum(files, ({ rows }) => rows),
      },
    };
  },
};

/** The log spells NULL as nothing or as empty text, and bytes as the text that they are in UTF-8. */
function partitionOf({ partitionValues }: AddedFile, columns: readonly DeltaColumn[]): Partition {
  const values = new Map(Object.entries(partitionValues ?? {}).map(([key, value]) => [key.toLowerCase(), value]));
  const pairs = columns.map(({ field, physicalName }) => {
    const text = values.get(physicalName.toLowerCase()) || null;
    return [
      field.name,
      text && field.type === 'BLOB' ? Buffer.from(text).toString('hex').replace(/../g, '\\x$&') : text,
    ];
  });
  return Object.fromEntries(pairs);
}
