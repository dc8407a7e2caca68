import type { Session } from '../duckdb/session.ts';
import { FanjoinError, messageOf } from '../errors.ts';
import { columnKey } from '../formats/column-names.ts';
import { detectFormat } from '../formats/detect.ts';
import { formatPattern } from '../formats/values/dates.ts';
import type { TableSpec } from '../model/job.ts';
import type { Settings } from '../model/scan.ts';
import type { Store } from '../store/store.ts';
import { show } from '../wording.ts';
import type { Snapshot } from './providers/provider.ts';

/** Checks what the user said of a table, and adds its format. */
export async function settingsOf(table: string, spec: TableSpec, snapshot: Snapshot, store: Store): Promise<Settings> {
  // Which snapshot a file belongs to is no part of how it is read.
  const { path: _, version: _version, asOf: _asOf, types = {}, ...given } = spec;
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
  const holdsQuote = spec.quote !== '' && delimiter?.includes(spec.quote ?? '"');
  if (delimiter === '' || /[\r\n]/.test(delimiter ?? '') || holdsQuote) {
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
  return { ...settings, format: spec.format ?? (await detectFormat(snapshot.files, settings, store)) };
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
