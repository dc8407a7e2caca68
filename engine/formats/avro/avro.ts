import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { isAboutTheMachine } from '../../duckdb/errors.ts';
import { identifier, literal, replaceTypes } from '../../duckdb/sql-text.ts';
import { FanjoinError, known, messageOf } from '../../errors.ts';
import { COMPRESSION_RATIO, type Extent, isWhole, type Scan } from '../../model/scan.ts';
import type { ScanReport, StoredColumn } from '../../model/scan-report.ts';
import { formatCount, MB } from '../../units.ts';
import { unusedName } from '../column-names.ts';
import type { Format, ReadContext } from '../format.ts';
import type { LocalFile } from '../local-files.ts';
import { parquet } from '../parquet/parquet.ts';
import { reportOf } from '../reports.ts';
import { MAX_RECORD_BYTES } from '../text/byte-stream.ts';
import { SpoolFile } from '../text/spool-file.ts';
import { blocksOf, fetchHeader } from './blocks.ts';
import { type Mapping, mapFields } from './columns.ts';
import { type Header, readBlocks } from './container.ts';
import { avroType } from './types.ts';

/** Rows wait as JSON, which is large, until there are this many bytes of them. */
const BATCH_BYTES = 64 * MB;

interface AvroColumn extends Required<Pick<StoredColumn, 'name' | 'key' | 'type'>> {
  readonly field: Mapping & { readonly name: string };
}

/**
 * A split owns the blocks that start in it. DuckDB has no reader of Avro, so the columns in use become local Parquet
 * files, and the same rules match columns and widen types as in a table of those.
 */
export const avro: Format = {
  async sample(extent, settings, context) {
    const header = await fetchHeader(extent, context.store);
    let estimatedRows = 0;
    for await (const { bytes, records } of blocksOf({ ...extent, end: header.bytes + 1 }, header, context.store)) {
      estimatedRows = (records * (extent.bytes - header.bytes)) / bytes.length;
    }
    const isCompressed = (header.metadata['avro.codec'] ?? 'null') !== 'null';
    return {
      settings,
      columns: stored(await columnsOf(header, extent.path, context)),
      rows: [],
      spelling: { path: extent.path },
      splittable: true,
      textBytes: extent.bytes * (isCompressed ? COMPRESSION_RATIO : 1),
      estimatedRows,
    };
  },

  async load(scan, context) {
    // Decoding takes one thread, so a large file is work for many tasks.
    if (scan.uncut) return { report: reportOf([{ usable: false, declined: true }]), parts: [], values: [] };
    const parts: LocalFile[] = [];
    const reports: Partial<ScanReport>[] = [];
    for (const extent of scan.extents) {
      const { path } = extent;
      const header = await fetchHeader(extent, context.store);
      const columns = await columnsOf(header, path, context);
      let lines = 0;
      for await (const { file, rows } of convert(extent, header, wantedOf(columns, scan), context)) {
        const loaded = await parquet.load(
          { ...scan, extents: [{ ...file, constants: extent.constants }] },
          context,
          false,
        );
        const { rows: good, usable, badRows } = loaded.report;
        reports.push({ rows: good, usable, badRows: badRows.map((row) => ({ ...row, path, line: row.line + lines })) });
        parts.push(...loaded.parts);
        lines += rows;
      }
      // The boundary lets a bad row be numbered from the start of its file.
      const boundary = { startsQuoted: false, endsQuoted: [false, false] as const, lines };
      reports.push({ schemas: [{ path, columns: stored(columns) }], ...(!isWhole(extent) && { boundary }) });
    }
    const report = reportOf(reports);
    return {
      report: { ...report, usable: report.usable && report.badRows.length <= (scan.settings.maxBadRows ?? 0) },
      parts,
      values: scan.columns.map((_, index) => `c${index}`),
    };
  },

  async placeOfRow(scan, row, { store }) {
    for (const extent of scan.extents) {
      let before = 0;
      for await (const { records } of blocksOf(extent, await fetchHeader(extent, store), store)) before += records;
      const range = extent.start > 0 ? ` after byte ${formatCount(extent.start)}` : '';
      if (row < before) return `${extent.path}, row ${formatCount(row + 1)}${range}`;
      row -= before;
    }
    return scan.extents[0]?.path ?? '';
  },
};

async function columnsOf({ schema }: Header, path: string, { session }: ReadContext): Promise<AvroColumn[]> {
  try {
    avroType(schema);
    const fields = mapFields(schema);
    if (fields.length === 0) throw new Error('its values are not records with fields');
    // As DuckDB prints them.
    const types = await session.describe(`SELECT ${fields.map(({ type }) => `NULL::${type}`).join(', ')}`);
    const keys = new Set<string>();
    return fields.map((field, at) => {
      const name = unusedName(field.name, (candidate) => keys.has(candidate.toLowerCase()));
      keys.add(name.toLowerCase());
      return { name, key: name.toLowerCase(), type: known(types[at]).type, field };
    });
  } catch (error) {
    throw unreadable(path, error);
  }
}

function stored(columns: readonly AvroColumn[]): StoredColumn[] {
  return columns.map(({ name, key, type }) => ({ name, key, type }));
}

function wantedOf(columns: readonly AvroColumn[], scan: Scan): AvroColumn[] {
  const keys = new Set(scan.columns.map(({ key }) => key));
  return columns.filter(({ key }) => keys.has(key));
}

/** An extent's rows, as Parquet files in the scratch folder. */
async function* convert(
  extent: Extent,
  header: Header,
  columns: readonly AvroColumn[],
  context: ReadContext,
): AsyncGenerator<{ file: Extent; rows: number }> {
  const type = avroType(header.schema);
  const lineOf = (record: Record<string, never>): string => {
    let line = '';
    for (const [at, { field }] of columns.entries())
      line += `${at > 0 ? ',' : ''}"${at}":${field.json(record[field.name] as never)}`;
    return `{${line}}\n`;
  };
  let [json, bytes] = [new SpoolFile(), 0];
  try {
    for await (const block of blocksOf(extent, header, context.store)) {
      const records = await readBlocks<Record<string, never>>(block.bytes, header, type, extent.path);
      const text = blaming(extent.path, () => records.map(lineOf).join(''));
      json.write(text);
      bytes += text.length;
      if (bytes < BATCH_BYTES) continue;
      yield await toParquet(json, columns, extent.path, context);
      json.discard();
      [json, bytes] = [new SpoolFile(), 0];
    }
    if (bytes > 0) yield await toParquet(json, columns, extent.path, context);
  } finally {
    json.discard();
  }
}

async function toParquet(
  json: SpoolFile,
  columns: readonly AvroColumn[],
  origin: string,
  { session, store }: ReadContext,
): Promise<{ file: Extent; rows: number }> {
  json.close();
  const path = join(session.scratch, `avro-${randomUUID()}`);
  // A file needs a column, and no field has a name with a space.
  const written = columns.length > 0 ? columns : [{ name: 'no column', type: 'BOOLEAN' }];
  // Only a cast from text reads a BLOB's escapes.
  const types = written
    .map(({ type }, at) => `"${at}": ${literal(replaceTypes(type, /BLOB/, () => 'VARCHAR'))}`)
    .join(', ');
  const select = written.map(({ name, type }, at) => `"${at}"::${type} AS ${identifier(name)}`).join(', ');
  const options = `format = 'newline_delimited', records = true, compression = 'uncompressed', maximum_object_size = ${MAX_RECORD_BYTES}`;
  const rows = await session
    .run(`COPY (SELECT ${select} FROM read_json(${literal(json.path)}, ${options}, columns = {${types}}))
      TO ${literal(path)} (FORMAT parquet, COMPRESSION uncompressed, WRITE_BLOOM_FILTER false)`)
    .catch((error) => {
      throw unreadable(origin, error);
    });
  const { version, bytes } = known(await store.head(path));
  return { file: { path, version, bytes, start: 0, end: bytes }, rows };
}

function blaming<T>(path: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw unreadable(path, error);
  }
}

function unreadable(path: string, error: unknown): unknown {
  if (isAboutTheMachine(error)) return error;
  return new FanjoinError('data', `${path} cannot be read as an Avro file: ${messageOf(error).split('\n')[0]}.`);
}
