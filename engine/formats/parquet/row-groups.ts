import { literal } from '../../duckdb/sql-text.ts';
import { type Extent, ownsBlock, type Scan, type ScanColumn } from '../../model/scan.ts';
import type { StoredColumn } from '../../model/scan-report.ts';
import { mayHoldSql } from '../statistics.ts';
import type { Footer, RowGroup } from './footers.ts';
import type { Matching } from './matches.ts';
import type { ParquetFile } from './parquet-file.ts';

/** Row numbers from `start` up to `end`. */
export interface Run {
  start: number;
  end: number;
}

/** Some old writers leave a dictionary page's header out of the chunk's size. */
const SLACK_BYTES = 100;

/** Fetches the scan's columns of the row groups that start in the extent and may hold a wanted row. */
export async function fetchRowGroups(
  file: ParquetFile,
  extent: Extent,
  scan: Scan,
  { columns: schema, keys }: Matching,
): Promise<{ runs: Run[]; isAll: boolean; misleading: Set<string> }> {
  const { groups, leaves } = file.footer;
  const excluded = await excludedGroups(file, scan, schema);
  const runs: Run[] = [];
  let row = 0;
  const wanted = groups.filter(({ rows, chunks }, group) => {
    row += rows;
    if (!ownsBlock(extent, chunks[0]?.start ?? 0) || excluded.has(group)) return false;
    const last = runs.at(-1);
    if (last?.end === row - rows) last.end = row;
    else runs.push({ start: row - rows, end: row });
    return true;
  });

  const owners = new Map(schema.map((own) => [own.name, own.key]));
  // A name may itself hold the ", " that a path has between names.
  const keysAt = leaves.map(({ path }) =>
    path.split(', ').flatMap((_, index, names) => owners.get(names.slice(0, index + 1).join(', ')) ?? []),
  );
  const isUsed = keysAt.map((some) => some.length === 0 || some.some((key) => keys.has(key)));
  const usedIn = (some: readonly RowGroup[]): RowGroup['chunks'] =>
    some.flatMap(({ chunks }) => chunks.filter((_, leaf) => isUsed[leaf]));
  await file.fetch(usedIn(wanted).map(({ start, end }) => ({ start, end: end + SLACK_BYTES })));
  if (wanted.length > 0) file.standInForBloomFilters(usedIn(groups).map(({ bloomAt }) => bloomAt));
  const misleading = new Set(keysAt.filter((_, leaf) => leaves[leaf]?.misleads).flat());
  return { runs, isAll: wanted.length === groups.length, misleading };
}

/** The latest answer for each footer, since a stage's tasks mostly ask the same. */
const lastExcluded = new WeakMap<Footer, { readonly condition: string; readonly groups: ReadonlySet<number> }>();

/** The row groups whose statistics show that none of their rows is wanted. */
export async function excludedGroups(
  file: ParquetFile,
  scan: Scan,
  schema: readonly StoredColumn[],
): Promise<ReadonlySet<number>> {
  const condition = excludesSql(scan, schema);
  // With nothing left to fetch, DuckDB's own pruning of a lone row group costs less than a statement.
  if (!condition || (file.presentFrom === 0 && file.footer.groups.length < 2)) return new Set();
  const last = lastExcluded.get(file.footer);
  if (last?.condition === condition) return last.groups;
  const rows = await file.query<{ id: number }>(
    (path) =>
      `SELECT row_group_id::INTEGER AS id FROM parquet_metadata(${path}) WHERE type <> 'INT96' AND (${condition})`,
  );
  const groups = new Set(rows.map(({ id }) => id));
  lastExcluded.set(file.footer, { condition, groups });
  return groups;
}

/** The same value, but DuckDB can neither push a filter through it nor tell its range. */
export function withoutStatistics(cell: string): string {
  return `CASE WHEN random() >= 0 THEN ${cell} ELSE error('') END`;
}

function excludesSql({ columns, bounds = [] }: Scan, schema: readonly StoredColumn[]): string {
  const conditions = bounds.flatMap(({ column, ...comparison }) => {
    const { key, rule } = columns[column] as ScanColumn;
    const own = schema.find((stored) => stored.key === key);
    const statistic = (end: string): string => `TRY_CAST(stats_${end}_value AS ${rule.type})`;
    const mayHold = mayHoldSql(comparison, rule.type, statistic('min'), statistic('max'));
    return mayHold && own?.type === rule.type
      ? `(path_in_schema = ${literal(own.name)} AND TRY(NOT (${mayHold})))`
      : [];
  });
  return conditions.join(' OR ');
}
