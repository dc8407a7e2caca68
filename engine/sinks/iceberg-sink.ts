import { FanjoinError } from '../errors.ts';
import { type CatalogName, describeAddress, type OutputSpec, type TableSpec } from '../model/job.ts';
import { realLocationOf } from '../store/local-files.ts';
import { joinPath } from '../store/paths.ts';
import type { Base } from './iceberg/base.ts';
import type { Sink } from './sink.ts';

/** The rest is in `iceberg/`, which only a job that writes a table loads. */
export const icebergSink: Sink<Base> = {
  accepts: ({ format }) => format === 'iceberg',

  layout(output) {
    const { mode = 'overwrite', where, key, deleteIf } = output;
    const refuse = (reason: string): never => {
      throw new FanjoinError('job', `output ${describeAddress(output)}: ${reason}`);
    };
    if (where !== undefined && mode !== 'overwrite') refuse('output.where goes with output.mode: overwrite.');
    if (mode === 'upsert' && !key?.length) refuse('output.mode: upsert needs output.key, such as [id].');
    if (mode !== 'upsert' && (key ?? deleteIf)) refuse('output.key and output.deleteIf go with output.mode: upsert.');
    return { format: 'parquet', gzip: false, single: false, partitionBy: [], oneTask: false };
  },

  samples(output) {
    const files = output.path ? ['data/0.parquet', 'metadata/v0.metadata.json'] : [];
    const inCatalog = catalogPath(output);
    return [...files.map((file) => joinPath(output.path, file)), ...(inCatalog ? [inCatalog] : [])];
  },

  begin: async (output, context) => (await import('./iceberg/begin.ts')).beginTable(output, context),
  fit: async (destination, columns) => (await import('./iceberg/fit.ts')).fit(destination, columns),
  place: async (write, context) =>
    (await (await import('./iceberg/table-write.ts')).tableWrite(write, context)).place(),
  commit: async (write, context) =>
    (await (await import('./iceberg/table-write.ts')).tableWrite(write, context)).commit(),
};

/** Stands for a table in a catalog wherever a change is told by a path. */
export function catalogPath({ table }: CatalogName): string | undefined {
  return table && `catalog://${table.toLowerCase()}`;
}

/** Whether an input is the Iceberg table that an output writes. Two catalogs may lead to one, so a name alone counts. */
export function isSameTable({ path, table }: TableSpec, output: OutputSpec, folder = output.path): boolean {
  if (!icebergSink.accepts(output)) return false;
  if (table !== undefined) return table.toLowerCase() === output.table?.toLowerCase();
  const real = (some: string): string => joinPath(realLocationOf(some));
  return folder !== '' && path.some((one) => real(one.replace(/\/metadata\/[^/]+$/, '')) === real(folder));
}

export function startsItself(table: string): FanjoinError {
  const advice = `Run it on a schedule, or have ${table} wait for a marker.`;
  return new FanjoinError('job', `This job writes the table ${table}, so each run would start another. ${advice}`);
}
