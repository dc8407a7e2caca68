import { literal } from '../../duckdb/sql-text.ts';
import type { Extent, Scan, ScanColumn } from '../../model/scan.ts';
import type { StoredColumn } from '../../model/scan-report.ts';
import { mayHoldSql } from '../statistics.ts';
import type { Matching } from './matches.ts';
import type { ParquetFile } from './parquet-file.ts';

interface Chunk {
  readonly rowGroup: number;
  readonly rows: number;
  readonly path: string;
  readonly start: number;
  readonly bytes: number;
  /** Its statistics show that no row of the group is wanted. */
  readonly excludes: boolean | null;
  /** It has statistics that the specification says to ignore, since writers order INT96 values in different ways. */
  readonly misleads: boolean;
}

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
  const chunks = await file.query<Chunk>(
    (path) => `SELECT row_group_id::INTEGER AS "rowGroup", row_group_num_rows::DOUBLE AS rows, path_in_schema AS path,
      coalesce(least(nullif(dictionary_page_offset, 0), nullif(data_page_offset, 0)), 0)::DOUBLE AS start,
      total_compressed_size::DOUBLE AS bytes, ${excludesSql(scan, schema)} AS excludes,
      type = 'INT96' AND coalesce(stats_min, stats_max, stats_min_value, stats_max_value) IS NOT NULL AS misleads
      FROM parquet_metadata(${path}) ORDER BY row_group_id, column_id`,
  );
  const groups: Chunk[][] = [];
  for (const chunk of chunks) {
    groups[chunk.rowGroup] ??= [];
    groups[chunk.rowGroup]?.push(chunk);
  }
  const runs: Run[] = [];
  let row = 0;
  const wanted = groups.flatMap((group) => {
    const { start, rows } = group[0] as Chunk;
    row += rows;
    if (start < extent.start || start >= extent.end || group.some((chunk) => chunk.excludes && !chunk.misleads))
      return [];
    const last = runs.at(-1);
    if (last?.end === row - rows) last.end = row;
    else runs.push({ start: row - rows, end: row });
    return group;
  });

  const owners = new Map(schema.map((own) => [own.name, own]));
  // A path is the names on the way to a leaf with ", " between them, which a name may hold too.
  const ownersOf = (path: string): StoredColumn[] =>
    path.split(', ').flatMap((_, index, names) => owners.get(names.slice(0, index + 1).join(', ')) ?? []);
  const isUnused = (some: readonly StoredColumn[]): boolean =>
    some.length > 0 && !some.some(({ key }) => keys.has(key));
  const unused = new Set(groups[0]?.map(({ path }) => path).filter((path) => isUnused(ownersOf(path))));
  await file.fetch(
    wanted.flatMap(({ path, start, bytes }) => (unused.has(path) ? [] : { start, end: start + bytes + SLACK_BYTES })),
  );
  const misleading = new Set(
    chunks.flatMap(({ path, misleads }) => (misleads ? ownersOf(path).map(({ key }) => key) : [])),
  );
  return { runs, isAll: wanted.length === chunks.length, misleading };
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
  return conditions.join(' OR ') || 'false';
}
