import type { ReadContext } from '../formats/format.ts';
import { formatOf } from '../formats/registry.ts';
import { textOf } from '../formats/values/value.ts';
import { withScans } from '../formats/views.ts';
import type { Fault } from '../model/scan-report.ts';
import { KB } from '../units.ts';
import { planScans } from './plan-scans.ts';
import type { Snapshot } from './providers/provider.ts';
import type { Table } from './table.ts';

/** A file's first block of rows starts before this, after its magic bytes or header. */
const FIRST_BLOCK_END = 64 * KB;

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
  const profiles = table.profiles.filter((profile) => !profile.inPath);
  if (!object) return { rows: [] };
  const extent = { ...object, start: 0, end: Math.min(object.bytes, FIRST_BLOCK_END) };
  const format = formatOf(table.settings);
  if (format.columns !== 'schema') {
    const sample = await (await format.open()).sample(extent, table.settings, context, false);
    const positions = profiles.map(({ key }) => sample.columns.findIndex((stored) => stored.key === key));
    const rows = sample.rows
      .slice(0, count)
      .map((row) => positions.map((at) => (row[at] == null ? null : textOf(row[at]))));
    return { rows, faults: sample.faults };
  }
  const read = { table: table.name, columns: profiles.map(({ name }) => name), predicates: [] };
  const scans = await planScans(table, { files: [object] }, read, Infinity, context);
  const views = scans.map((scan) => ({ name: 'first', scan: { ...scan, extents: [extent] } }));
  const { result } = await withScans(views, context, () =>
    context.session.connection.runAndReadAll(`SELECT COLUMNS(*)::VARCHAR FROM first LIMIT ${count}`),
  );
  return { rows: (result?.getRows() ?? []) as (string | null)[][] };
}
