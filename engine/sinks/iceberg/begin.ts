import { FanjoinError } from '../../errors.ts';
import { VERSION_HINT } from '../../iceberg/catalogs/metadata-files.ts';
import type { OutputSpec } from '../../model/job.ts';
import { describeAddress } from '../../model/job.ts';
import { notOurs } from '../../store/manifest.ts';
import { joinPath } from '../../store/paths.ts';
import { icebergSink, isSameTable, startsItself } from '../iceberg-sink.ts';
import { replacesEverything } from '../layout.ts';
import type { BeginContext } from '../sink.ts';
import { type Base, baseOf, loadWritable } from './base.ts';
import { latestStamp } from './history.ts';

export async function beginTable(
  output: OutputSpec,
  context: BeginContext,
): Promise<{ latestStamp: number; base: Base }> {
  const { path, catalog, partitionBy, mode } = output;
  icebergSink.layout(output);
  const table = await loadWritable(output, context.store);
  const folder = table?.folder ?? path;
  if (table && catalog && path && joinPath(path) !== folder) {
    const advice = 'With a catalog, output.path only says where to create a table.';
    throw new FanjoinError('job', `${describeAddress(output)} is in ${folder}, not in ${path}. ${advice}`);
  }
  const own = Object.entries(context.tables).flatMap(([name, spec]) => (isSameTable(spec, output, folder) ? name : []));
  const starter = own.find((name) => context.triggers.includes(name));
  if (starter !== undefined) throw startsItself(starter);
  const readsItself = own.length > 0;
  if (path && !readsItself) context.refuseInputs([joinPath(path, 'data', 'part.parquet')]);
  if (path && !table) await refuseOthersFiles(path, context);
  if (path && !table && catalog && (await context.store.head(joinPath(path, 'metadata', VERSION_HINT)))) {
    const advice = 'Register that one in the catalog, or choose another output.path.';
    throw new FanjoinError('job', `${path} holds an Iceberg table that no catalog manages. ${advice}`);
  }
  const base = baseOf(table?.metadata, { partitionBy, isReplaced: replacesEverything(output) }, readsItself);
  const isPartitioned = partitionBy ? partitionBy.length > 0 : table?.metadata['partition-specs'].some(hasFields);
  if (!isPartitioned && (mode === 'overwrite-partitions' || output.where !== undefined)) {
    const key = output.where === undefined ? `output.mode: ${mode}` : 'output.where';
    throw new FanjoinError('job', `output ${describeAddress(output)}: ${key} needs output.partitionBy.`);
  }
  return { latestStamp: latestStamp(table?.metadata), base };
}

function hasFields({ fields }: { readonly fields: readonly unknown[] }): boolean {
  return fields.length > 0;
}

/** Hidden files, and those of a table that has been dropped or is just being made, do no harm. */
async function refuseOthersFiles(folder: string, { store }: BeginContext): Promise<void> {
  const names = await store.children(joinPath(folder, ''));
  const other = names.find((name) => !/^(\.|data\/$|metadata\/$|$)/.test(name));
  if (other !== undefined) throw notOurs(folder, other);
}
