import { stringify } from 'yaml';
import { openSession } from '../engine/duckdb/session.ts';
import type { ReadContext } from '../engine/formats/format.ts';
import { AmbiguousHeader } from '../engine/formats/format.ts';
import { formatOf } from '../engine/formats/registry.ts';
import type { TableSpec } from '../engine/model/job.ts';
import { createStore, joinPath } from '../engine/store/index.ts';
import { isInferred } from '../engine/tables/columns.ts';
import { discoverTables } from '../engine/tables/discover/discover.ts';
import {
  ambiguitiesOf,
  describeSnapshot,
  type Found,
  firstRows,
  pinTable,
  type Snapshot,
  type Table,
} from '../engine/tables/index.ts';
import { formatBytes, formatCount, plural, sum } from '../engine/units.ts';
import { formatTable, textColumns } from './table.ts';
import { tableList } from './table-list.ts';
import { printable } from './terminal.ts';

const NAME = 'data';
const SHOWN_FILES = 8;
const SHOWN_ROWS = 5;
const WIDTH = 120;
const YAML_STYLE = { lineWidth: 0, blockQuote: false, doubleQuotedAsJSON: true };
const GUESSED =
  'From the sample. A declared type is never widened or asked about, so declare only those that you know.';

/** What a job would find at a path, and the job file entry for it. `path` is as the user typed it. */
export async function inspect(path: string, given: Partial<TableSpec>): Promise<string> {
  using session = await openSession();
  const sections = await sectionsFor(path, { path: [path], ...given }, { store: createStore(), session });
  return `${sections.map((lines) => lines.map(printable).join('\n')).join('\n\n')}\n`;
}

/** A folder is searched for tables, unless keys are set, which shows that it is meant as one. */
async function sectionsFor(path: string, spec: TableSpec, context: ReadContext): Promise<string[][]> {
  const root = joinPath(spec.path[0] ?? '', '');
  const isBare = Object.values(spec).filter((value) => value !== undefined).length === 1;
  if (!isBare || (await context.store.head(spec.path[0] ?? ''))) return oneTable(path, spec, context);
  const discovery = await discoverTables(root, context);
  const typed = (found: string): string => joinPath(path, found.slice(root.length));
  const [only = root, ...more] = discovery.tables.flatMap(({ paths }) => paths);
  const isBucket = /^s3:\/\/[^/]+\/$/.test(root);
  if (more.length > 0 && (isBucket || !discovery.isUniform)) return tableList(discovery, typed);
  return more.length > 0 || only === root
    ? oneTable(path, spec, context)
    : oneTable(typed(only), { path: [only] }, context);
}

async function oneTable(path: string, spec: TableSpec, context: ReadContext): Promise<string[][]> {
  const found = await pinTable(NAME, spec, context);
  const { table, notes } = await describe(spec, found, context);
  const ambiguities = ambiguitiesOf(table);
  const misorders = table.columns.flatMap(({ lookalikes = [] }) => lookalikes.map(({ refusal }) => refusal));
  const inFiles = table.columns.filter((_, index) => !table.profiles[index]?.inPath);
  const { rows, faults = [] } = await firstRows(table, found.snapshot, SHOWN_ROWS, context);
  const [fault] = faults;
  if (fault) {
    const finding = `The sample has ${plural(faults.length, 'bad row')}, left out above.`;
    notes.push(`${finding} In the first, ${fault.reason}.\n${fault.hint ?? ''}`.trim());
  }
  return [
    filesOf(found),
    [
      dialectOf(table) +
        (found.title && found.snapshot.id ? `, in version ${found.snapshot.id} of ${found.title}` : ''),
    ],
    formatTable(
      textColumns('column', 'type', 'from'),
      table.profiles.map((profile) => [profile.name, profile.rule.type, originOf(profile)]),
      WIDTH,
    ).split('\n'),
    formatTable(inFiles, rows, WIDTH).split('\n'),
    ...[...notes, ...ambiguities.values(), ...misorders].map((note) => note.split('\n')),
    ['In a job file:', '', ...entryOf(path, spec, table, found.snapshot).trimEnd().split('\n')],
  ];
}

/** A job stops at a first row that may be data. Here it is shown as data, with the same message. */
async function describe(
  spec: TableSpec,
  found: Found,
  context: ReadContext,
): Promise<{ table: Table; notes: string[] }> {
  try {
    return { table: await describeSnapshot(NAME, spec, found, context), notes: [] };
  } catch (error) {
    if (!(error instanceof AmbiguousHeader)) throw error;
    return { table: await describeSnapshot(NAME, { ...spec, header: false }, found, context), notes: [error.message] };
  }
}

function filesOf({ snapshot: { files }, skipped }: Found): string[] {
  const some = (lines: readonly string[]): string[] => {
    const more = lines.length > SHOWN_FILES ? [`and ${formatCount(lines.length - SHOWN_FILES)} more`] : [];
    return [...lines.slice(0, SHOWN_FILES), ...more].map((line) => `  ${line}`);
  };
  return [
    `${plural(files.length, 'file')}, ${formatBytes(sum(files, ({ bytes }) => bytes))}`,
    ...some(files.map(({ path, bytes }) => `${path}  ${formatBytes(bytes)}`)),
    ...(skipped.length > 0 ? [`${formatCount(skipped.length)} skipped`] : []),
    ...some(skipped.map(({ path, reason }) => `${path}  (${reason})`)),
  ];
}

function dialectOf({ settings, estimatedRows }: Table): string {
  const { format, delimiter, quote = '"', encoding, columns, header = columns === undefined } = settings;
  const dialect = [
    `delimiter ${JSON.stringify(delimiter)}`,
    quote ? `quote ${quote}` : 'no quotes',
    header ? 'header' : 'no header',
    encoding,
  ];
  const isDelimited = formatOf(settings).columns === 'header';
  return [format, ...(isDelimited ? dialect : []), `about ${plural(estimatedRows, 'row')}`].join(', ');
}

function originOf({ inPath, declared, stored, field, rule }: Table['profiles'][number]): string {
  if (field) return 'the schema';
  if (inPath) return 'folder names';
  if (declared !== undefined) return 'declared';
  if (stored !== undefined) return 'the schema';
  return rule.kind === 'unseen' ? 'no value in the sample' : 'a sample';
}

/** It settles nothing that a run would ask about, so the types that the sample showed are only a comment. */
function entryOf(path: string, spec: TableSpec, { settings, profiles }: Table, { schema, defaults }: Snapshot): string {
  const { format, delimiter } = settings;
  // What a log or manifest says is read from there again.
  const dialect = !schema && !defaults && { format, ...(formatOf(settings).columns === 'header' && { delimiter }) };
  const entry = { ...spec, path, ...dialect };
  const guessed = profiles.filter((profile) => isInferred(profile) && profile.rule.kind !== 'unseen');
  const types = Object.fromEntries(guessed.map(({ name, rule }) => [name, rule.type]));
  const comment = guessed.length > 0 ? `${GUESSED}\n${stringify({ types }, YAML_STYLE)}` : '';
  return stringify({ tables: { [NAME]: entry } }, YAML_STYLE) + comment.replace(/^(?=.)/gm, '    # ');
}
