import type { Session } from '../duckdb/session.ts';
import { FanjoinError } from '../errors.ts';
import type { ReadContext } from '../formats/format.ts';
import type { Column } from '../model/column.ts';
import type { TableSpec } from '../model/job.ts';
import { COMPRESSED, type Settings } from '../model/scan.ts';
import type { TableColumn } from '../model/table.ts';
import { suggest } from '../suggest.ts';
import { sum } from '../units.ts';
import { show } from '../wording.ts';
import { ColumnSet, columnsOf } from './columns.ts';
import { addFolders, typeFolder } from './folders.ts';
import { type Listing, listTable, nothingAt } from './listing.ts';
import { observeSamples, sampleFiles } from './sample.ts';
import { checkType, settingsOf } from './settings.ts';
import type { Table } from './table.ts';

const LINE: Column = { name: 'line', type: 'VARCHAR' };

/** Lists a table, pins its objects' versions, and guesses its dialect and types from a few of them. */
export async function describeTable(
  name: string,
  spec: TableSpec,
  context: ReadContext,
  { ifEmpty }: { readonly ifEmpty?: readonly TableColumn[] } = {},
): Promise<Table> {
  return describeListing(name, spec, await listTable(name, spec, context.store), context, ifEmpty);
}

/** With `ifEmpty`, a listing with no files is an empty table of those columns. */
export async function describeListing(
  name: string,
  spec: TableSpec,
  listing: Listing,
  context: ReadContext,
  ifEmpty?: readonly TableColumn[],
): Promise<Table> {
  if (listing.missing !== undefined && !ifEmpty) throw await nothingAt(name, listing.missing, context.store);
  const { objects, roots, manifest } = listing;
  const given = await settingsOf(name, spec, listing, context.store);
  const samples = await sampleFiles(objects, given, context);
  const settings = samples[0]?.settings ?? given;

  const { format } = settings;
  const hasNames = samples.some((sample) => sample.fields.length > 0);
  const fixed = fixedColumns(settings, listing, hasNames ? undefined : ifEmpty);
  const fields = new ColumnSet(settings);
  for (const column of fixed) {
    if (manifest?.partitionBy.some((key) => key.toLowerCase() === column.name.toLowerCase()))
      fields.addFolder(column.name);
    else fields.addNamed(column.name);
  }
  if (format !== 'parquet' && fixed.length === 0) for (const column of spec.columns ?? []) fields.addNamed(column);
  for (const sample of samples) fields.addFile(sample.source.path, sample.fields);
  const folders = addFolders(fields, listing);
  const types = [...fixed, ...Object.entries(spec.types ?? {}).map(([column, type]) => ({ name: column, type }))];
  // A JSON key may be too rare for the sample, and a table with no rows has only its declared columns.
  await declare(fields, types, name, format.startsWith('json') || !(hasNames || spec.columns), context.session);

  const scale = sum(objects, ({ bytes }) => bytes) / (sum(samples, ({ bytes }) => bytes) || 1);
  const estimatedRows = Math.round(scale * sum(samples, (sample) => sample.estimatedRows));
  const estimates = observeSamples(fields, samples, estimatedRows);
  const settled = fields
    .settle()
    .map((field) =>
      field.inPath ? typeFolder(field, folders.get(field.key), name) : { ...field, ...estimates.get(field.key) },
    );
  if (settled.length === 0) throw noColumns(name, spec, listing);
  return {
    name,
    columns: columnsOf(settled),
    hasRareKeys: format.startsWith('json') && !settings.verbatim,
    textBytes: Math.round(scale * sum(samples, (sample) => sample.textBytes)),
    estimatedRows,
    objects,
    roots,
    settings,
    profiles: settled,
    indivisible: samples.every(({ splittable, source }) => !splittable && !COMPRESSED.test(source.path)),
    quoted: {},
  };
}

/** The columns and types that are known without inferring them. */
function fixedColumns(
  { format, verbatim }: Settings,
  { manifest }: Listing,
  last?: readonly Column[],
): readonly Column[] {
  if (format === 'lines') return [LINE];
  return (verbatim ? manifest?.columns : last) ?? [];
}

async function declare(
  fields: ColumnSet,
  types: readonly Column[],
  table: string,
  mayAdd: boolean,
  session: Session,
): Promise<void> {
  for (const { name, type } of types) {
    const checked = await checkType(type, `tables.${table}.types.${name}`, session);
    if (fields.declare(name, checked)) continue;
    if (!mayAdd) {
      const known = fields.settle().map((field) => field.name);
      throw new FanjoinError(
        'job',
        `tables.${table}.types names ${show(name)}, which is not a column. ${suggest(name, known)}`,
      );
    }
    fields.addNamed(name);
    fields.declare(name, checked);
  }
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
