import { stringify } from 'yaml';
import { openSession } from '../engine/duckdb/session.ts';
import type { ReadContext } from '../engine/formats/format.ts';
import { AmbiguousHeader } from '../engine/formats/format.ts';
import { formatOf } from '../engine/formats/registry.ts';
import type { TableSpec } from '../engine/model/job.ts';
import { createStore } from '../engine/store/index.ts';
import { isInferred } from '../engine/tables/columns.ts';
import {
  ambiguitiesOf,
  describeSnapshot,
  type Found,
  firstRows,
  pinTable,
  type Table,
} from '../engine/tables/index.ts';
import { formatBytes, formatCount, plural, sum } from '../engine/units.ts';
import { formatTable, textColumns } from './table.ts';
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
  const context = { store: createStore(), session };
  const spec = { path: [path], ...given };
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
  const sections = [
    filesOf(found),
    [dialectOf(table)],
    formatTable(
      textColumns('column', 'type', 'from'),
      table.profiles.map((profile) => [profile.name, profile.rule.type, originOf(profile)]),
      WIDTH,
    ).split('\n'),
    formatTable(inFiles, rows, WIDTH).split('\n'),
    ...[...notes, ...ambiguities.values(), ...misorders].map((note) => note.split('\n')),
    ['In a job file:', '', ...entryOf(path, spec, table).trimEnd().split('\n')],
  ];
  return `${sections.map((lines) => lines.map(printable).join('\n')).join('\n\n')}\n`;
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
  const some = (lines: readonly string[]): string[] =>
    [
      ...lines.slice(0, SHOWN_FILES),
      ...(lines.length > SHOWN_FILES ? [`and ${formatCount(lines.length - SHOWN_FILES)} more`] : []),
    ].map((line) => `  ${line}`);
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
  return [
    format,
    ...(formatOf(settings).columns === 'header' ? dialect : []),
    `about ${plural(estimatedRows, 'row')}`,
  ].join(', ');
}

function originOf({ inPath, declared, stored, rule }: Table['profiles'][number]): string {
  if (inPath) return 'folder names';
  if (declared !== undefined) return 'declared';
  if (stored !== undefined) return 'the schema';
  return rule.kind === 'unseen' ? 'no value in the sample' : 'a sample';
}

/** It settles nothing that a run would ask about, so the types that the sample showed are only a comment. */
function entryOf(path: string, spec: TableSpec, { settings, profiles }: Table): string {
  const { format, delimiter, verbatim } = settings;
  const entry = { ...spec, path, format, ...(formatOf(settings).columns === 'header' && !verbatim && { delimiter }) };
  const guessed = profiles.filter((profile) => isInferred(profile) && profile.rule.kind !== 'unseen');
  const types = Object.fromEntries(guessed.map(({ name, rule }) => [name, rule.type]));
  const comment = guessed.length > 0 ? `${GUESSED}\n${stringify({ types }, YAML_STYLE)}` : '';
  return stringify({ tables: { [NAME]: entry } }, YAML_STYLE) + comment.replace(/^(?=.)/gm, '    # ');
}
