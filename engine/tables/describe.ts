import type { Session } from '../duckdb/session.ts';
import { FanjoinError } from '../errors.ts';
import type { ReadContext } from '../formats/format.ts';
import { formatOf } from '../formats/registry.ts';
import type { Column } from '../model/column.ts';
import type { TableSpec } from '../model/job.ts';
import { COMPRESSED } from '../model/scan.ts';
import type { Fault } from '../model/scan-report.ts';
import type { TableColumn } from '../model/table.ts';
import type { Wanted } from '../model/wanted.ts';
import { suggest } from '../suggest.ts';
import { sum } from '../units.ts';
import { show } from '../wording.ts';
import { ColumnSet, columnsOf } from './columns.ts';
import { checkFolders, folderColumns } from './folders.ts';
import { withFooterEstimates } from './footer-estimates.ts';
import { columnsInPaths, type PathColumn, wasMisjudged } from './path-columns.ts';
import { nothingAt } from './paths.ts';
import { type Found, pinTable } from './pin.ts';
import type { Snapshot } from './providers/provider.ts';
import { observeSamples, sampleFiles, searchFiles } from './sample.ts';
import { checkType, settingsOf } from './settings.ts';
import type { Table } from './table.ts';

/** What a value takes as text, where no sample tells. */
const VALUE_BYTES = 8;

export interface DescribeOptions {
  readonly ifEmpty?: readonly TableColumn[];
  readonly findWanted?: () => Promise<Wanted>;
}

/** Pins the files that may hold a table's wanted rows, and guesses its dialect and types from a few of them. */
export async function describeTable(
  name: string,
  spec: TableSpec,
  context: ReadContext,
  { ifEmpty, findWanted }: DescribeOptions = {},
): Promise<{ table: Table; snapshot: Snapshot }> {
  const pinned = await pinTable(name, spec, context, findWanted);
  const found = { ...pinned, snapshot: await withFooterEstimates(name, pinned.snapshot, context) };
  const table = await describeSnapshot(name, spec, found, context, ifEmpty);
  if (findWanted && wasMisjudged(table, found)) return describeTable(name, spec, context, { ifEmpty });
  if (!found.isExample) return { table, snapshot: found.snapshot };
  return { table: { ...table, bytes: 0, textBytes: 0, estimatedRows: 0 }, snapshot: { ...found.snapshot, files: [] } };
}

/** With `ifEmpty`, a snapshot with no files is an empty table of those columns. */
export async function describeSnapshot(
  name: string,
  asked: TableSpec,
  found: Found,
  context: ReadContext,
  ifEmpty?: readonly TableColumn[],
): Promise<Table> {
  const { snapshot, skipped, missing } = found;
  if (missing !== undefined && !ifEmpty) throw await nothingAt(name, missing, context.store);
  const { files, schema, defaults } = snapshot;
  // Types go by name, so they do not outlast names that the job replaces.
  const spec = { ...defaults, ...asked, types: { ...(!asked.columns && defaults?.types), ...asked.types } };
  const given = await settingsOf(name, spec, snapshot, context.store);
  const samples = schema?.rows === undefined ? await sampleFiles(files, given, context) : [];
  const settings = samples[0]?.settings ?? given;

  const { columns: namedBy } = formatOf(settings);
  const hasNames = samples.some((sample) => sample.columns.length > 0);
  const fixed = typeof namedBy === 'object' ? namedBy : (schema?.columns ?? (hasNames ? undefined : ifEmpty) ?? []);
  const set = new ColumnSet(settings);
  const folders = folderColumns(files);
  const inPaths = settings.closed ? new Map<string, PathColumn>() : columnsInPaths(spec, found, folders);
  for (const column of fixed) {
    const inPath = inPaths.get(column.name.toLowerCase());
    if (inPath?.onlyInPath) set.addFolder(inPath);
    else if (schema?.partitionBy.includes(column.name)) set.addFolder({ ...column, onlyInPath: settings.closed });
    else set.addNamed(column.name);
  }
  for (const column of inPaths.values()) if (column.onlyInPath) set.addFolder(column);
  if (namedBy !== 'schema' && fixed.length === 0) for (const column of spec.columns ?? []) set.addNamed(column);
  for (const column of inPaths.values()) set.addFolder(column);
  for (const sample of samples) set.addFile(sample.spelling.path, sample.columns);
  const types = [...fixed, ...Object.entries(spec.types).map(([column, type]) => ({ name: column, type }))];
  // A JSON key may be too rare for the sample, and a table with no rows has only its declared columns.
  const mayAdd = !settings.closed && (namedBy === 'keys' || !(hasNames || spec.columns));
  if (!mayAdd && !schema) await searchFiles(set, Object.keys(spec.types), files, settings, context);
  await declare(set, types, name, mayAdd, context.session);

  const bytes = sum(files, (file) => file.bytes);
  const scale = bytes / (sum(samples, (sample) => sample.bytes) || 1);
  const estimatedRows = schema?.rows ?? Math.round(scale * sum(samples, (sample) => sample.estimatedRows));
  const estimates = observeSamples(set, samples, estimatedRows);
  const stated = new Map(
    settings.closed
      ? schema?.columns.map(({ width, distinct, range, clustered, storedShare, ...field }) => [
          field.name,
          { width, distinct, range, clustered, storedShare, field },
        ])
      : [],
  );
  const settled = set.settle().map((profile) => {
    const folder = profile.inPath || profile.partlyInPath ? folders.get(profile.name.toLowerCase()) : undefined;
    if (folder && profile.declared !== undefined) checkFolders(profile, folder, name);
    return {
      ...profile,
      ...stated.get(profile.name),
      ...(profile.inPath ? { distinct: folder?.values.size, clustered: true } : estimates.get(profile.key)),
    };
  });
  if (settled.length === 0) throw noColumns(name, spec, files.length === 0 ? skipped : [], samples[0]?.faults?.[0]);
  return {
    name,
    columns: columnsOf(settled, settings),
    hasStatistics: formatOf(settings).hasStatistics,
    hasRareKeys: namedBy === 'keys' && !settings.verbatim && !settings.closed,
    textBytes:
      schema?.rows === undefined
        ? Math.round(scale * sum(samples, (sample) => sample.textBytes))
        : Math.max(2 * bytes, schema.rows * settled.length * VALUE_BYTES),
    estimatedRows,
    bytes,
    place: (files.length === 1 && files[0]?.path) || `Table ${name}`,
    settings,
    profiles: settled,
    indivisible:
      samples.length > 0 && samples.every(({ splittable, spelling }) => !splittable && !COMPRESSED.test(spelling.path)),
    quoted: {},
  };
}

async function declare(
  set: ColumnSet,
  types: readonly Column[],
  table: string,
  mayAdd: boolean,
  session: Session,
): Promise<void> {
  const known = new Map<string, string>();
  for (const { name, type } of types) {
    const checked = known.get(type) ?? (await checkType(type, `tables.${table}.types.${name}`, session));
    known.set(type, checked);
    if (set.declare(name, checked)) continue;
    if (!mayAdd) {
      const names = set.settle().map((profile) => profile.name);
      throw new FanjoinError(
        'job',
        `tables.${table}.types names ${show(name)}, which is not a column. ${suggest(name, names)}`,
      );
    }
    set.addNamed(name);
    set.declare(name, checked);
  }
}

function noColumns(name: string, spec: TableSpec, [first]: Found['skipped'], fault?: Fault): FanjoinError {
  const why = first
    ? `every object is skipped, such as ${first.path} (${first.reason})`
    : `no file starts with a header or a good row${fault ? ` (${fault.reason})` : ''}, so check tables.${name}.format`;
  const advice = `To read it as an empty table, set tables.${name}.columns.`;
  return new FanjoinError('data', `Table ${name} has no columns: in ${spec.path.join(', ')}, ${why}.\n${advice}`);
}
