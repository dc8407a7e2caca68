import { literal, literalList } from '../../duckdb/sql-text.ts';
import type { StoredColumn } from '../../model/scan-report.ts';
import type { ByteRange } from '../../store/store.ts';

/** What a file's footer says, statistics aside. */
export interface Footer {
  readonly columns: readonly StoredColumn[];
  readonly elements: readonly Element[];
  readonly leaves: readonly Leaf[];
  readonly groups: readonly RowGroup[];
  /** About what its values would take as text. */
  readonly textBytes: number;
}

/** A line of a footer's schema. Those of its children follow it. */
export interface Element {
  readonly name: string;
  readonly id: number | null;
  readonly type: string;
  readonly annotation: string | null;
  readonly childCount: number;
}

/** A column, or a member of a nested one, which has a chunk in each row group. */
export interface Leaf {
  /** The names on the way to it, with ", " between them. */
  readonly path: string;
  /** It has statistics that the specification says to ignore, since writers order INT96 values in different ways. */
  readonly misleads: boolean;
}

export interface RowGroup {
  readonly rows: number;
  /** One for each leaf. `bloomAt` is 0 if it has no Bloom filter. */
  readonly chunks: readonly (ByteRange & { readonly bloomAt: number })[];
}

const TEXT_BYTES_PER_VALUE = 8;

type Query = <Row>(sql: string) => Promise<Row[]>;

interface ChunksRow {
  readonly file: string;
  readonly chunks: string;
  readonly leaves: string;
  readonly textBytes: number;
  readonly misleading: readonly number[] | null;
}

/**
 * The footers of local files, in their order. A statement costs DuckDB more than a small footer does, so there are two
 * for all the files and one for each different schema.
 */
export async function readFooters(files: readonly string[], query: Query): Promise<Footer[]> {
  const list = literalList([...new Set(files)]);
  const schemas = await query<{ file: string; schema: string }>(`
    SELECT file_name AS file, to_json(list({
      position: column_id, name: name, id: field_id, type: duckdb_type, annotation: converted_type,
      "childCount": coalesce(num_children, 0), repetition: repetition_type, logical: logical_type}))::VARCHAR AS schema
    FROM parquet_schema(${list}) GROUP BY file_name`);
  const chunks = await query<ChunksRow>(`
    SELECT file_name AS file,
      to_json(list([row_group_id, column_id, row_group_num_rows,
        coalesce(least(nullif(dictionary_page_offset, 0), nullif(data_page_offset, 0)), 0),
        total_compressed_size, coalesce(bloom_filter_offset, 0)]))::VARCHAR AS chunks,
      to_json(list({leaf: column_id, path: path_in_schema}) FILTER (row_group_id = 0))::VARCHAR AS leaves,
      sum(greatest(total_uncompressed_size, num_values * ${TEXT_BYTES_PER_VALUE}))::DOUBLE AS "textBytes",
      list(column_id::INTEGER) FILTER (
        type = 'INT96' AND coalesce(stats_min, stats_max, stats_min_value, stats_max_value) IS NOT NULL) AS misleading
    FROM parquet_metadata(${list}) GROUP BY file_name`);

  const described = new Map<string, Pick<Footer, 'columns' | 'elements'>>();
  const chunksOf = new Map(chunks.map((row) => [row.file, row]));
  const footers = new Map<string, Footer>();
  for (const { file, schema } of schemas) {
    const shared = described.get(schema) ?? (await describe(file, schema, query));
    described.set(schema, shared);
    footers.set(file, { ...shared, ...layoutOf(chunksOf.get(file)) });
  }
  return files.map((file) => footers.get(file) as Footer);
}

async function describe(file: string, schema: string, query: Query): Promise<Pick<Footer, 'columns' | 'elements'>> {
  const elements: (Element & { position: number })[] = JSON.parse(schema);
  const rows = await query<{ column_name: string; column_type: string }>(
    `DESCRIBE FROM read_parquet(${literal(file)}, hive_partitioning = false)`,
  );
  return {
    columns: rows.map(({ column_name: name, column_type: type }) => ({ name, key: name.toLowerCase(), type })),
    elements: elements.sort((a, b) => a.position - b.position),
  };
}

/** A file with no rows may have no row group. */
function layoutOf(row: ChunksRow | undefined): Pick<Footer, 'leaves' | 'groups' | 'textBytes'> {
  const leaves: Leaf[] = [];
  const groups: { rows: number; chunks: RowGroup['chunks'][number][] }[] = [];
  if (!row) return { leaves, groups, textBytes: 1 };
  const misleading = new Set(row.misleading);
  for (const { leaf, path } of JSON.parse(row.leaves)) leaves[leaf] = { path, misleads: misleading.has(leaf) };
  for (const [group, leaf, rows, start, bytes, bloomAt] of JSON.parse(row.chunks)) {
    const { chunks } = groups[group] ?? { chunks: [] };
    chunks[leaf] = { start, end: start + bytes, bloomAt };
    groups[group] = { rows, chunks };
  }
  return { leaves, groups, textBytes: row.textBytes };
}
