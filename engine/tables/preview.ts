import { formatOf, type ReadContext } from '../formats/format.ts';
import { textOf } from '../formats/values/value.ts';
import { withScans } from '../formats/views.ts';
import type { Fault } from '../model/scan-report.ts';
import { planScans } from './plan-scans.ts';
import type { Snapshot } from './providers/provider.ts';
import type { Table } from './table.ts';

/** Parquet's first row group starts after four bytes. */
const FIRST_GROUP_END = 5;

export interface Preview {
  readonly rows: readonly (string | null)[][];
  /** What is wrong with the bad rows among the first. */
  readonly faults?: readonly Fault[];
}

/** The first rows of the first object, with a cell for each column that is in the files. Text is as it was written. */
export async function firstRows(
  table: Table,
  { files: [object] }: Snapshot,
  count: number,
  context: ReadContext,
): Promise<Preview> {
  const fields = table.profiles.filter((field) => !field.inPath);
  if (!object) return { rows: [] };
  const extent = { ...object, start: 0, end: FIRST_GROUP_END };
  if (table.settings.format !== 'parquet') {
    const sample = await (await formatOf(table.settings)).sample(extent, table.settings, context, false);
    const positions = fields.map(({ key }) => sample.fields.findIndex((field) => field.key === key));
    const rows = sample.rows
      .slice(0, count)
      .map((row) => positions.map((at) => (row[at] == null ? null : textOf(row[at]))));
    return { rows, faults: sample.faults };
  }
  const read = { table: table.name, columns: fields.map(({ name }) => name), predicates: [] };
  const scans = await planScans(table, { files: [object] }, read, Infinity, context);
  const views = scans.map((scan) => ({ name: 'first', scan: { ...scan, extents: [extent] } }));
  const { result } = await withScans(views, context, () =>
    context.session.connection.runAndReadAll(`SELECT COLUMNS(*)::VARCHAR FROM first LIMIT ${count}`),
  );
  return { rows: (result?.getRows() ?? []) as (string | null)[][] };
}
