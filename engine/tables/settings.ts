import { extname } from 'node:path';
import type { Session } from '../duckdb/session.ts';
import { FanjoinError, messageOf } from '../errors.ts';
import { columnKey } from '../formats/column-names.ts';
import { ByteStream, readOnward } from '../formats/text/byte-stream.ts';
import { unwrap } from '../formats/text/decode.ts';
import { formatPattern } from '../formats/values/dates.ts';
import type { TableSpec } from '../model/job.ts';
import { COMPRESSED, type Settings } from '../model/scan.ts';
import type { Store } from '../store/store.ts';
import { KB } from '../units.ts';
import { show } from '../wording.ts';
import type { Snapshot } from './providers/provider.ts';

const EXTENSIONS: Record<string, Settings['format']> = {
  csv: 'csv',
  tsv: 'csv',
  tbl: 'csv',
  json: 'jsonl',
  jsonl: 'jsonl',
  ndjson: 'jsonl',
  parquet: 'parquet',
  parq: 'parquet',
  pq: 'parquet',
};

/** Checks what the user said of a table, and adds its format. */
export async function settingsOf(table: string, spec: TableSpec, snapshot: Snapshot, store: Store): Promise<Settings> {
  const { path: _, types = {}, ...given } = spec;
  const refuse = (key: keyof TableSpec, why: string): never => {
    throw new FanjoinError('job', `tables.${table}.${key} is ${show(String(spec[key]))}, but ${why}.`);
  };
  for (const key of ['quote', 'escape'] as const) {
    if (!/^[!-~]?$/.test(spec[key] ?? '')) refuse(key, 'it must be one ASCII character, or "" for none');
  }
  for (const key of ['dateFormat', 'timestampFormat'] as const) {
    if (spec[key] === undefined || formatPattern(spec[key])) continue;
    refuse(key, 'it must give a year, a month and a day, with only %Y %y %m %b %B %d %a %A %H %I %p %M %S %f %g %n %z');
  }
  const delimiter = spec.delimiter?.replaceAll('\\t', '\t');
  if (
    delimiter === '' ||
    /[\r\n]/.test(delimiter ?? '') ||
    (spec.quote !== '' && delimiter?.includes(spec.quote ?? '"'))
  ) {
    refuse('delimiter', 'it cannot be empty or hold a line end or the quote');
  }
  if (new Set(spec.columns?.map(columnKey)).size < (spec.columns?.length ?? 0))
    refuse('columns', 'the names must differ');
  let encoding = 'utf-8';
  try {
    if (spec.encoding !== undefined)
      encoding = new TextDecoder(spec.encoding.replace(/^(latin)-|^(utf-8)-sig$/i, '$1$2')).encoding;
  } catch {
    refuse('encoding', 'that is not a known encoding. Some are utf-8, utf-16le, windows-1252 and shift_jis');
  }
  const declared = Object.keys(types)
    .filter((name) => /^(varchar|text|string)/i.test(types[name] ?? ''))
    .map(columnKey);
  const settings = { ...given, table, delimiter, encoding, declared };
  if (snapshot.schema) return { ...settings, ...snapshot.schema.settings };
  return { ...settings, format: spec.format ?? (await detectFormat(table, snapshot, encoding, store)) };
}

async function detectFormat(
  table: string,
  { files }: Snapshot,
  encoding: string,
  store: Store,
): Promise<Settings['format']> {
  const named = new Map<Settings['format'], string>();
  for (const { path } of files) {
    const format = EXTENSIONS[extname(path.replace(COMPRESSED, '')).slice(1).toLowerCase()];
    if (typeof format === 'string' && !named.has(format)) named.set(format, path);
  }
  if (named.size > 1) {
    throw new FanjoinError(
      'job',
      `Table ${table} mixes formats: ${[...named.values()].join(' and ')}.\nNarrow tables.${table}.path with a glob, or set tables.${table}.format.`,
    );
  }
  const [format] = named.keys();
  const [first] = files;
  if (format || !first) return format ?? 'csv';
  const { stream } = await unwrap(new ByteStream(first.path, readOnward(first, 0, 64 * KB, store)), { encoding });
  const head = (await stream.peek(KB)).toString();
  await stream.close();
  return /^PAR1[^ -~]/.test(head) ? 'parquet' : /^\s*(\[\s*(\]\s*$|\{)|\{\s*["}])/.test(head) ? 'jsonl' : 'csv';
}

/** A type as the user typed it, as DuckDB prints it. The text is only ever bound as a value. */
export async function checkType(type: string, what: string, session: Session): Promise<string> {
  if (/^(VARCHAR|BIGINT|INTEGER|DOUBLE|BOOLEAN|DATE|TIMESTAMP)$/i.test(type)) return type.toUpperCase();
  try {
    const [row] = await session.all<{ type: string }>(`SELECT typeof(json_transform('null', $1)) AS type`, [
      JSON.stringify(type),
    ]);
    return row?.type as string;
  } catch (error) {
    const suggestion =
      /Did you mean.*/.exec(messageOf(error))?.[0] ??
      'Some are VARCHAR, BIGINT, DECIMAL(18,2), DOUBLE, DATE and TIMESTAMP.';
    throw new FanjoinError('job', `${what} is ${show(type)}, which is not an SQL type. ${suggestion}`);
  }
}
