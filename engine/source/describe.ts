import pMap from 'p-map';
import type { Column } from '../duckdb/sql-text.ts';
import { FanjoinError } from '../errors.ts';
import type { TableSpec } from '../job/job.ts';
import type { ObjectInfo } from '../store/store.ts';
import { suggest } from '../suggest.ts';
import { sum } from '../units.ts';
import { columnsOf, FieldSet, fieldKey } from './fields.ts';
import { folderValues } from './folders.ts';
import { formatOf, type Sample, type SourceContext } from './format.ts';
import { type Listing, listTable, nothingAt } from './listing.ts';
import type { Settings } from './scan.ts';
import { checkType, settingsOf } from './settings.ts';
import type { Field, Table, TableColumn } from './table.ts';
import { convert } from './values/convert.ts';
import { observe } from './values/evidence.ts';
import { parseType } from './values/rule.ts';
import { show } from './values/value.ts';

const SAMPLED_FILES = 12;
const SAMPLED_VALUES = 20_000;

/** Lists a table, pins its objects' versions, and guesses its dialect and types from a few of them. */
export async function describeTable(
  name: string,
  spec: TableSpec,
  context: SourceContext,
  { ifEmpty }: { readonly ifEmpty?: readonly TableColumn[] } = {},
): Promise<Table> {
  const listing = await listTable(name, spec, context.store);
  if (listing.missing !== undefined && !ifEmpty) throw await nothingAt(name, listing.missing, context.store);
  const { objects, roots, manifest } = listing;
  const given = await settingsOf(name, spec, listing, context.store);
  const samples = await sampleFiles(objects, given, context);
  const settings = samples[0]?.settings ?? given;

  const fields = new FieldSet(settings);
  const isNamed = samples.some((sample) => sample.fields.length > 0);
  const known: readonly Column[] = (settings.verbatim ? manifest?.columns : isNamed ? undefined : ifEmpty) ?? [];
  const keyOf = (column: string): string =>
    settings.format === 'csv' ? fieldKey(column) : settings.format === 'parquet' ? column.toLowerCase() : column;
  const addColumns = (names: readonly string[]): void =>
    fields.addFields(names.map((column) => ({ name: column, key: keyOf(column) })));
  for (const column of known) {
    if (manifest?.partitionBy?.some((key) => key.toLowerCase() === column.name.toLowerCase()))
      fields.addFolder(column.name);
    else addColumns([column.name]);
  }
  if (settings.format === 'lines') addColumns(['line']);
  else if (settings.format !== 'parquet' && known.length === 0) addColumns(spec.columns ?? []);
  for (const sample of samples) fields.addFile(sample.source.path, sample.fields);
  const folders = addFolders(fields, listing);

  const types = [...(settings.format === 'lines' ? [{ name: 'line', type: 'VARCHAR' }] : known)].map(
    ({ name, type }) => [name, type] as const,
  );
  for (const [column, type] of [...types, ...Object.entries(spec.types ?? {})]) {
    const checked = await checkType(type, `tables.${name}.types.${column}`, context.session);
    if (fields.declare(column, checked)) continue;
    // A JSON key may be too rare for the sample, and a table with no rows has only its declared columns.
    if (!settings.format.startsWith('json') && (isNamed || spec.columns)) {
      const names = fields.settle().map((field) => field.name);
      throw new FanjoinError(
        'job',
        `tables.${name}.types names ${show(column)}, which is not a column. ${suggest(column, names)}`,
      );
    }
    addColumns([column]);
    fields.declare(column, checked);
  }
  for (const sample of samples) observeSample(fields, sample, SAMPLED_VALUES / samples.length);
  const settled = fields
    .settle()
    .map((field) => (field.inPath ? typeFolder(field, folders.get(field.key), name) : field));
  if (settled.length === 0) throw noColumns(name, spec, listing);

  const scale = sum(objects, ({ bytes }) => bytes) / (sum(samples, ({ bytes }) => bytes) || 1);
  return {
    name,
    columns: columnsOf(settled),
    textBytes: Math.round(scale * sum(samples, (sample) => sample.textBytes)),
    estimatedRows: Math.round(scale * sum(samples, (sample) => sample.estimatedRows)),
    objects,
    roots,
    settings,
    fields: settled,
    indivisible: samples.filter((sample) => !sample.splittable).map((sample) => sample.source.path),
    quoted: {},
  };
}

/** Evenly spaced files, the first and the last among them. */
async function sampleFiles(
  objects: readonly ObjectInfo[],
  given: Settings,
  context: SourceContext,
): Promise<(Sample & { bytes: number })[]> {
  const format = await formatOf(given);
  const count = Math.min(objects.length, SAMPLED_FILES);
  const chosen = Array.from(
    { length: count },
    (_, index) => objects[Math.round((index * (objects.length - 1)) / (count - 1 || 1))] as ObjectInfo,
  );
  const sample = async (
    { path, version, bytes }: ObjectInfo,
    settings: Settings,
    isFirst: boolean,
  ): Promise<Sample & { bytes: number }> => ({
    ...(await format.sample({ path, version, bytes, start: 0, end: bytes }, settings, context, isFirst)),
    bytes,
  });
  for (let object = chosen.shift(); object; object = chosen.shift()) {
    const first = await sample(object, given, true);
    if (first.textBytes === 0 && chosen.length > 0) continue;
    return [first, ...(await pMap(chosen, (other) => sample(other, first.settings, false)))];
  }
  return [];
}

function observeSample(fields: FieldSet, { fields: stored, rows, source }: Sample, values: number): void {
  const some = rows.slice(0, Math.max(20, values / stored.length));
  for (const [index, { key }] of stored.entries()) {
    const field = fields.get(key);
    if (!field || (field.declared !== undefined && source.json)) continue;
    const rule = field.declared === undefined ? undefined : { ...parseType(field.declared), declared: true };
    if (rule && !['integer', 'decimal', 'double', 'date', 'timestamp'].includes(rule.kind)) continue;
    for (const value of new Set(some.map((row) => row[index] ?? null))) observe(field.evidence, value, source, rule);
  }
}

/** Adds a field for each `key=value` folder, and returns each one's values with a path that has them. */
function addFolders(fields: FieldSet, { objects, roots }: Listing): Map<string, Map<string, string>> {
  const folders = new Map<string, Map<string, string>>();
  let previous = '';
  for (const { path } of objects) {
    const folder = path.slice(0, path.lastIndexOf('/'));
    if (folder === previous) continue;
    previous = folder;
    for (const [key, { name, value }] of folderValues(path, roots)) {
      if (fields.addFolder(name) && value !== null)
        folders.set(key, (folders.get(key) ?? new Map()).set(value, folder));
    }
  }
  return folders;
}

/** A folder's values are all known, so its type is final: an integer or a date if each is written just so, or else text. */
function typeFolder(field: Field, values: ReadonlyMap<string, string> = new Map(), table: string): Field {
  if (field.declared === undefined) {
    const fits = (type: string): boolean =>
      [...values.keys()].every(
        (value) => value !== '-0' && !value.endsWith('infinity') && convert(parseType(type), value, {}) === value,
      );
    return { ...field, rule: parseType((values.size > 0 && ['BIGINT', 'DATE', 'BOOLEAN'].find(fits)) || 'VARCHAR') };
  }
  for (const [value, folder] of values) {
    if (convert(field.rule, value, {}) !== undefined) continue;
    throw new FanjoinError(
      'data',
      `${folder}, column ${field.name}: ${show(value)} is not a ${field.rule.type}.\nChange tables.${table}.types.`,
    );
  }
  return field;
}

function noColumns(name: string, spec: TableSpec, { objects, skipped }: Listing): FanjoinError {
  const [first] = skipped;
  const why =
    objects.length === 0 && first
      ? `every object is skipped, such as ${first.path} (${first.reason})`
      : 'no file starts with a header or a good row';
  return new FanjoinError(
    'data',
    `Table ${name} has no columns: in ${spec.path.join(', ')}, ${why}.\nTo read it as an empty table, set tables.${name}.columns.`,
  );
}
