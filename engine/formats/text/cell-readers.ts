import type { Session } from '../../duckdb/session.ts';
import type { Evidence } from '../../model/evidence.ts';
import type { ScanColumn } from '../../model/scan.ts';
import type { ColumnName } from '../../model/scan-report.ts';
import { castsExactlySql, convert, isNested } from '../values/convert.ts';
import { type FileSpelling, hasNotations, observe } from '../values/evidence.ts';
import { plainReader } from '../values/plain.ts';
import type { Value } from '../values/value.ts';

/** Text that DuckDB casts to the column's type, NULL, or undefined for a value that does not fit. */
export type Cell = string | null | undefined;

/** Dates and amounts repeat, so a column remembers this many conversions. */
const MAX_REMEMBERED = 20_000;

/** Gives, for a column, what finds its value in a record, under whichever case of its key the record has. */
export function cellPickers(stored: readonly ColumnName[]): (column: ScanColumn) => (cells: readonly Value[]) => Value {
  const spellings = new Map<string, number[]>();
  for (const [position, { key }] of stored.entries()) {
    spellings.set(key.toLowerCase(), [...(spellings.get(key.toLowerCase()) ?? []), position]);
  }
  return ({ key, exact }) => {
    const positions = spellings.get(key.toLowerCase())?.filter((at) => !exact || stored[at]?.key === key) ?? [];
    const [first = -1] = positions;
    if (positions.length < 2) return (cells) => cells[first] ?? null;
    return (cells) => cells[positions.find((position) => position in cells) ?? first] ?? null;
  };
}

/** Converts a column's values, and adds those that are not plain to the evidence. */
export function cellReader({ rule }: ScanColumn, spelling: FileSpelling, evidence: Evidence): (value: Value) => Cell {
  if (!hasNotations(rule)) return (value) => convert(rule, value, spelling);
  const readPlain = plainReader(rule, spelling);
  const remembered = new Map<Value, Cell>();
  return (value) => {
    let cell = typeof value === 'string' ? (readPlain(value) ?? remembered.get(value)) : undefined;
    if (cell !== undefined) return cell;
    observe(evidence, value, spelling, rule);
    cell = convert(rule, value, spelling);
    if (typeof value === 'string' && remembered.size < MAX_REMEMBERED) remembered.set(value, cell);
    return cell;
  };
}

/** If the column has a declared type that only DuckDB can read, the cells that it cannot. */
export async function refusedCells(
  { rule }: ScanColumn,
  values: () => Value[],
  spelling: FileSpelling,
  session: Session,
): Promise<ReadonlySet<string> | undefined> {
  if (!rule.declared || !isNested(rule)) return undefined;
  const cells = new Set(values().flatMap((value) => convert(rule, value, spelling) ?? []));
  const rows = await session.all<{ cell: string }>(
    `FROM unnest($1::JSON::VARCHAR[]) t(cell) WHERE NOT ${castsExactlySql(rule, 'cell', spelling)}`,
    [JSON.stringify([...cells])],
  );
  return new Set(rows.map(({ cell }) => cell));
}
