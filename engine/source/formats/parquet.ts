import { rmSync } from 'node:fs';
import pMap from 'p-map';
import { identifier, literal } from '../../duckdb/sql-text.ts';
import type { Format, SourceContext } from '../format.ts';
import type { Part } from '../relation.ts';
import { type Findings, noteFields, type StoredField } from '../report.ts';
import { inPlacePaths, type Piece, type Scan, type ScanColumn } from '../scan.ts';
import { parseType } from '../values/rule.ts';
import { unifyTypes } from '../values/unify.ts';
import { show } from '../values/value.ts';
import { ParquetFile } from './parquet-file.ts';

interface Chunk {
  readonly rowGroup: number;
  readonly rows: number;
  readonly path: string;
  readonly start: number;
  readonly bytes: number;
  /** Its statistics show that no row of the group is wanted. */
  readonly excludes: boolean | null;
}

const TEXT_BYTES_PER_VALUE = 8;
/** Some old writers leave a dictionary page's header out of the chunk's size. */
const SLACK_BYTES = 100;

/** A split owns the row groups that start in it, and fetches only the column chunks that it needs. */
export const parquet: Format = {
  async sample(piece, settings, context) {
    const file = await ParquetFile.open(piece, context);
    const fields = await file.fields();
    const [{ rows = 0, bytes = 0 } = {}] = await file.query<{ rows?: number; bytes?: number }>(
      (path) => `SELECT coalesce(sum(row_group_num_rows) FILTER (column_id = 0), 0)::DOUBLE AS rows,
        coalesce(sum(greatest(total_uncompressed_size, num_values * ${TEXT_BYTES_PER_VALUE})), 0)::DOUBLE AS bytes
        FROM parquet_metadata(${path})`,
    );
    rmSync(file.file);
    return {
      settings,
      fields,
      rows: [],
      source: { path: piece.path },
      splittable: true,
      textBytes: bytes,
      estimatedRows: rows,
    };
  },

  async load(scan, context, findings) {
    const inPlace = new Set(inPlacePaths(scan));
    const loads = await pMap(
      scan.pieces,
      (piece) => loadPiece(piece, scan, inPlace.has(piece.path), context, findings),
      {
        concurrency: 8,
      },
    );
    for (const { path, fields } of loads) noteFields(findings, path, fields);
    if (findings.badRows.length > (scan.settings.maxBadRows ?? 0)) findings.usable = false;
    return {
      parts: loads.flatMap(({ parts }) => parts),
      values: scan.columns.map((_, index) => `c${index}`),
      sized: true,
      // With a filter DuckDB would look in the holes for Bloom filters.
      opaque: loads.some(({ hasHoles }) => hasHoles),
    };
  },
};

async function loadPiece(
  piece: Piece,
  scan: Scan,
  inPlace: boolean,
  context: SourceContext,
  findings: Findings,
): Promise<{ path: string; fields: StoredField[]; parts: Part[]; hasHoles: boolean }> {
  const file = await ParquetFile.open(piece, context, inPlace);
  const fields = await file.fields();
  const loaded = { path: piece.path, fields, parts: [], hasHoles: file.presentFrom > 0 };
  const stored = scan.columns.map(({ key }) => fields.find((field) => field.key === key));
  const fits = ({ rule }: ScanColumn, index: number): boolean =>
    rule.declared || unifyTypes(rule.type, stored[index]?.type ?? rule.type) === rule.type;
  if (!scan.columns.every(fits)) {
    findings.usable = false;
    return loaded;
  }

  const chunks = await file.query<Chunk>(
    (path) => `SELECT row_group_id::INTEGER AS "rowGroup", row_group_num_rows::DOUBLE AS rows, path_in_schema AS path,
      least(nullif(dictionary_page_offset, 0), nullif(data_page_offset, 0))::DOUBLE AS start, total_compressed_size::DOUBLE AS bytes,
      ${excludesSql(scan, stored)} AS excludes FROM parquet_metadata(${path}) ORDER BY row_group_id, column_id`,
  );
  const { runs, wanted } = selectRowGroups(chunks, piece);
  const isOf = ({ path }: Chunk, { name }: StoredField): boolean => path === name || path.startsWith(`${name}, `);
  const isUnused = (chunk: Chunk): boolean =>
    fields.some((field) => isOf(chunk, field)) && !stored.some((field) => field && isOf(chunk, field));
  await file.fetch(
    wanted.filter((chunk) => !isUnused(chunk)).map(({ start, bytes }) => ({ start, end: start + bytes + SLACK_BYTES })),
  );

  const cells = scan.columns.map(({ rule: { type } }, index) => {
    const field = stored[index];
    return !field
      ? `NULL::${type}`
      : field.type === type
        ? identifier(field.name)
        : `CAST(${identifier(field.name)} AS ${type})`;
  });
  const parts: Part[] = [];
  for (const { start, end } of runs) {
    const conditions =
      wanted.length < chunks.length ? [`file_row_number >= ${start} AND file_row_number < ${end}`] : [];
    const bad = await findMisfits(file, scan, stored, conditions);
    findings.badRows.push(...bad.map((row) => ({ ...row, path: piece.path })));
    findings.rows += end - start - bad.length;
    if (bad.length > 0) conditions.push(`file_row_number + 1 NOT IN (${bad.map(({ line }) => line).join(', ')})`);
    const reader = { call: 'read_parquet', options: '', cells, where: conditions.join(' AND '), schema: fields };
    parts.push({ file: file.file, reader, constants: piece.constants ?? [] });
  }
  return { ...loaded, parts };
}

/** The chunks of the row groups to read, and the runs of row numbers that they make. */
function selectRowGroups(
  chunks: readonly Chunk[],
  piece: Piece,
): { runs: { start: number; end: number }[]; wanted: Chunk[] } {
  const groups: Chunk[][] = [];
  for (const chunk of chunks) {
    groups[chunk.rowGroup] ??= [];
    groups[chunk.rowGroup]?.push(chunk);
  }
  const runs: { start: number; end: number }[] = [];
  let row = 0;
  const wanted = groups.flatMap((group) => {
    const { start, rows } = group[0] as Chunk;
    row += rows;
    if (start < piece.start || start >= piece.end || group.some((chunk) => chunk.excludes)) return [];
    const last = runs.at(-1);
    if (last?.end === row - rows) last.end = row;
    else runs.push({ start: row - rows, end: row });
    return group;
  });
  return { runs, wanted };
}

/** Floating-point statistics leave out NaN, so they exclude nothing. */
function excludesSql({ columns, bounds = [] }: Scan, stored: readonly (StoredField | undefined)[]): string {
  const conditions = bounds.flatMap(({ column, operator, values }) => {
    const [field, { rule }] = [stored[column], columns[column] as ScanColumn];
    if (field?.type !== rule.type || !['text', 'integer', 'decimal', 'date', 'timestamp'].includes(rule.kind))
      return [];
    const [least, greatest] = ['min', 'max'].map((end) => `TRY_CAST(stats_${end}_value AS ${rule.type})`);
    const mayHold = values.map((value) =>
      operator === '='
        ? `${least} <= (${value}) AND ${greatest} >= (${value})`
        : `${operator[0] === '<' ? least : greatest} ${operator} (${value})`,
    );
    return `(path_in_schema = ${literal(field.name)} AND TRY(NOT (${mayHold.join(' OR ') || 'true'})))`;
  });
  return conditions.join(' OR ') || 'false';
}

/** The rows with a value that its column's type would change, up to one more than may be set aside. */
async function findMisfits(
  file: ParquetFile,
  { columns, settings }: Scan,
  stored: readonly (StoredField | undefined)[],
  conditions: readonly string[],
): Promise<{ line: number; column: string; value: string; reason: string; hint: string }[]> {
  const cases = columns.flatMap(({ rule }, index) => {
    const field = stored[index];
    if (!field?.type || field.type === rule.type || field.type === '"NULL"' || rule.kind === 'text') return [];
    const cell = identifier(field.name);
    const cast = `TRY_CAST(${cell} AS ${rule.type})`;
    const wide = { integer: 'DECIMAL(38,9)', decimal: 'DOUBLE', date: 'TIMESTAMP' }[rule.kind as string] ?? rule.type;
    const isSame =
      parseType(field.type).kind === 'text'
        ? `${cast} = TRY_CAST(${cell} AS ${wide})`
        : `TRY_CAST(${cast} AS ${field.type}) = ${cell}`;
    return `WHEN ${cell} IS NOT NULL AND (${isSame}) IS NOT TRUE THEN {at: ${index}, value: ${cell}::VARCHAR}`;
  });
  if (cases.length === 0) return [];
  const rows = await file.query<{ line: number; misfit: { at: number; value: string } }>(
    (path) => `SELECT file_row_number::DOUBLE + 1 AS line, CASE ${cases.join(' ')} END AS misfit
      FROM read_parquet(${path}, hive_partitioning = false) WHERE ${[...conditions, 'misfit IS NOT NULL'].join(' AND ')}
      ORDER BY line LIMIT ${(settings.maxBadRows ?? 0) + 1}`,
  );
  return rows.map(({ line, misfit: { at, value } }) => {
    const { name, rule } = columns[at] as ScanColumn;
    const hint = `Nothing is rounded or dropped to make it fit: set tables.${settings.table}.types to a type that holds every value.`;
    return { line, column: name, value, reason: `${show(value)} is not a ${rule.type}`, hint };
  });
}
