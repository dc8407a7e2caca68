import { literalList, ordinalSql } from '../../duckdb/sql-text.ts';
import { known } from '../../errors.ts';
import type { ColumnStatistics } from '../format.ts';
import type { Footer } from './footers.ts';
import type { ParquetFile } from './parquet-file.ts';

type Row = {
  readonly file: string;
  readonly name: string;
  readonly bytes: number;
  readonly textBounds: string | null;
} & {
  readonly [Key in 'distinct' | 'least' | 'greatest' | 'groupSpan' | 'step']: number | null;
};

const SECONDS_PER_DAY = 86_400;
/** Enough row groups, and enough of their bounds, to tell whether text is in order. */
const [TEXT_GROUPS, TEXT_LENGTH] = [8, 40];

const recorded = new WeakMap<Footer, Map<string, ColumnStatistics>>();

/** What each file's footer says of each column's values, by key. */
export async function statisticsOf(files: readonly ParquetFile[]): Promise<ReadonlyMap<string, ColumnStatistics>[]> {
  const unread = files.filter(({ footer }) => !recorded.has(footer));
  const rows = await readStatistics(unread);
  for (const { file, footer } of unread) {
    recorded.set(footer, new Map(rows.flatMap((row) => (row.file === file ? [[row.name, statisticsIn(row)]] : []))));
  }
  return files.map(({ footer }) => known(recorded.get(footer)));
}

async function readStatistics(files: readonly ParquetFile[]): Promise<Row[]> {
  if (!files[0]) return [];
  const [least, greatest] = ['min', 'max'].map((end) => ordinalSql(`stats_${end}_value`));
  return files[0].query<Row>(
    () => `SELECT file, name, min(low) AS least, max(high) AS greatest, max(high - low) AS "groupSpan",
        CASE WHEN max(count) < max(rows) / 2 THEN max(count) END::DOUBLE AS "distinct", min(step)::DOUBLE AS step,
        sum(bytes)::DOUBLE AS bytes,
        to_json((list(text) FILTER (text[1] <= text[2]))[:${TEXT_GROUPS}])::VARCHAR AS "textBounds"
      FROM (SELECT file_name AS file, lower(path_in_schema) AS name, stats_distinct_count AS count, row_group_num_rows AS rows,
        total_compressed_size AS bytes,
        CASE WHEN type = 'BYTE_ARRAY' THEN [stats_min_value[:${TEXT_LENGTH}], stats_max_value[:${TEXT_LENGTH}]] END AS text,
        CASE WHEN type <> 'BYTE_ARRAY' THEN ${least} END AS low, CASE WHEN type <> 'BYTE_ARRAY' THEN ${greatest} END AS high,
        CASE WHEN stats_min_value SIMILAR TO '-?\\d+' AND type LIKE 'INT%' THEN 1
          WHEN stats_min_value SIMILAR TO '\\d+-\\d+-\\d+' THEN ${SECONDS_PER_DAY} END AS step
        FROM parquet_metadata(${literalList(files.map(({ file }) => file))})) GROUP BY file, name`,
  );
}

function statisticsIn({ distinct, least, greatest, groupSpan, step, bytes, textBounds }: Row): ColumnStatistics {
  const hasRange = least !== null && greatest !== null && Number.isFinite(greatest - least);
  return {
    bytes,
    textBounds: JSON.parse(textBounds ?? 'null') ?? undefined,
    groupDistinct: distinct ?? undefined,
    range: hasRange ? { least, greatest, groupSpan: groupSpan ?? 0, step: step ?? undefined } : undefined,
  };
}
