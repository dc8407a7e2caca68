import type { ReadContext } from '../formats/format.ts';
import { formatOf } from '../formats/registry.ts';
import { MB, sum } from '../units.ts';
import type { Snapshot } from './providers/provider.ts';
import { sampleFiles } from './sample.ts';
import { recordedEstimates } from './statistics.ts';

/** A smaller table is planned well enough without. */
const LEAST_BYTES = 16 * MB;

/** Adds to what a table's log says of its columns what only footers know: distinct values, and order within files. */
export async function withFooterEstimates(table: string, snapshot: Snapshot, context: ReadContext): Promise<Snapshot> {
  const { files, schema } = snapshot;
  const isWorthIt =
    schema && formatOf(schema.settings).hasStatistics && sum(files, ({ bytes }) => bytes) >= LEAST_BYTES;
  if (!isWorthIt || schema.rows === undefined) return snapshot;
  const recorded = recordedEstimates(await sampleFiles(files, { ...schema.settings, table }, context), schema.rows);
  const columns = schema.columns.map((column) => {
    const { distinct, range, clustered, storedShare } =
      recorded.get((column.storedAs?.[0] ?? column.name).toLowerCase()) ?? {};
    return {
      ...column,
      storedShare,
      distinct: distinct ?? column.distinct,
      range: column.range ?? range,
      clustered: column.clustered || clustered,
    };
  });
  return { ...snapshot, schema: { ...schema, columns } };
}
