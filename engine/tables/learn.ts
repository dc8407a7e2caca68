import { FanjoinError } from '../errors.ts';
import { formatOf } from '../formats/registry.ts';
import { mergeEvidence } from '../formats/values/evidence.ts';
import type { Example } from '../model/evidence.ts';
import type { ScanColumn } from '../model/scan.ts';
import type { BadRow, Reading } from '../model/scan-report.ts';
import type { Store } from '../store/store.ts';
import { formatCount, plural } from '../units.ts';
import { ambiguityOf } from './ambiguity.ts';
import { ColumnSet, columnsOf } from './columns.ts';
import type { Table } from './table.ts';

interface Proven extends Reading {
  /** Lines of the file before the range. */
  readonly linesBefore: number;
}

/**
 * The table as its readings show it to be: boundaries corrected, columns added and types widened, so that `planScans`
 * gives different scans for just the tasks to do again. It is the same object if nothing changed.
 */
export function learn(table: Table, readings: readonly Reading[]): Table {
  const { proven, quoted } = prove(table, readings);
  const set = new ColumnSet(table.settings, table.profiles);
  for (const { report } of proven) {
    if (report.failure !== undefined) throw new FanjoinError('data', report.failure);
    for (const { path, columns } of report.schemas) set.addFile(path, columns);
    for (const [key, evidence] of report.evidence) mergeEvidence(set.get(key)?.evidence ?? {}, evidence);
  }
  const profiles = set.settle();
  const learnt = { ...table, profiles, columns: columnsOf(profiles, table.settings), quoted };
  const bad = badRows(learnt, proven);
  const culprit = bad.find((row) => row.fatal) ?? (bad.length > (table.settings.maxBadRows ?? 0) ? bad[0] : undefined);
  if (culprit) throw badRowError(table, culprit);
  return JSON.stringify([profiles, quoted]) === JSON.stringify([table.profiles, table.quoted]) ? table : learnt;
}

/**
 * Throws if a column that was read is still ambiguous, as when no date has shown whether its day comes first. Any later
 * row could settle that, so call it once the table has learnt from all its scans, and before a result is used.
 */
export function checkSettled(table: Table, readings: readonly Reading[]): void {
  if (prove(table, readings).proven.length < readings.length) {
    throw new FanjoinError(
      'run',
      `A split of ${table.name} was read from an unproven start. This is a fault in fanjoin.`,
    );
  }
  const ambiguities = ambiguitiesOf(table);
  for (const { scan } of readings) {
    if (scan.extents.length === 0) continue;
    const ambiguous = scan.columns.find(({ key, rule }) => rule.kind !== 'text' && ambiguities.has(key));
    if (ambiguous) throw new FanjoinError('data', ambiguities.get(ambiguous.key) ?? '');
  }
}

/** What is ambiguous in the values seen so far, by column key. */
export function ambiguitiesOf(table: Table): Map<string, string> {
  const ambiguities = table.profiles.map((profile) => [profile.key, ambiguityOf(profile, table) ?? ''] as const);
  return new Map(ambiguities.filter(([, ambiguity]) => ambiguity));
}

/** Of the columns that were read, those that a value has made text, with that value. */
export function spoilersOf({ columns }: Table, readings: readonly Reading[]): Record<string, Example> {
  const read = new Set(readings.flatMap(({ scan }) => scan.view));
  return Object.fromEntries(
    columns.flatMap(({ name, spoiler }) => (spoiler && read.has(name) ? [[name, spoiler]] : [])),
  );
}

/** Writes the rows that were set aside as JSON Lines, unless there are none, and says how many there are. */
export async function writeRejects(
  table: Table,
  readings: readonly Reading[],
  path: string,
  store: Store,
): Promise<number> {
  const rows = badRows(table, prove(table, readings).proven);
  const lines = rows.map(
    ({ path: object, line, column, value, reason, row }) =>
      `${JSON.stringify({ object, line, column, value, reason, row })}\n`,
  );
  if (rows.length > 0) await store.write(path, lines.join(''));
  return rows.length;
}

/** Follows each file's ranges from its start, keeping the readings that guessed their start rightly. */
function prove(table: Table, readings: readonly Reading[]): { proven: Proven[]; quoted: Table['quoted'] } {
  const proven: Proven[] = [];
  const quoted = structuredClone(table.quoted) as Record<string, Record<number, boolean>>;
  const known = new Map<string, { isQuoted: boolean; lines: number }>();
  const startOf = ({ scan }: Reading): number => scan.extents[0]?.start ?? 0;
  for (const reading of readings.toSorted((a, b) => startOf(a) - startOf(b))) {
    const [{ boundary }, [extent]] = [reading.report, reading.scan.extents];
    if (!boundary || !extent) {
      proven.push({ ...reading, linesBefore: 0 });
      continue;
    }
    const start = extent.start === 0 ? { isQuoted: false, lines: 0 } : known.get(`${extent.start} ${extent.path}`);
    if (!start) continue;
    known.set(`${extent.end} ${extent.path}`, {
      isQuoted: boundary.endsQuoted[start.isQuoted ? 1 : 0],
      lines: start.lines + boundary.lines,
    });
    if (boundary.startsQuoted === start.isQuoted) proven.push({ ...reading, linesBefore: start.lines });
    else quoted[extent.path] = Object.assign(quoted[extent.path] ?? {}, { [extent.start]: start.isQuoted });
  }
  return { proven, quoted };
}

/** Each bad row once, in order. A value counts only if it was judged by its column's present rule. */
function badRows({ profiles }: Table, proven: readonly Proven[]): BadRow[] {
  const rules = new Map(profiles.map(({ name, rule }) => [name, JSON.stringify(rule)]));
  const rows = new Map<string, BadRow>();
  const isOutdated = ({ name, rule }: ScanColumn): boolean =>
    rule.kind !== 'text' && rules.get(name) !== JSON.stringify(rule);
  for (const { scan, report, linesBefore } of proven) {
    if (report.badRows.length === 0 || scan.columns.some(isOutdated)) continue;
    for (const row of report.badRows) {
      const line = row.line + linesBefore;
      rows.set(`${line} ${row.path}`, { ...row, line });
    }
  }
  return [...rows.values()].sort((a, b) => (a.path === b.path ? a.line - b.line : a.path < b.path ? -1 : 1));
}

function badRowError({ name, settings }: Table, row: BadRow): FanjoinError {
  const { path, line, column, reason, hint, fatal, systematic } = row;
  const { maxBadRows } = settings;
  const place = `${path}, ${formatOf(settings).columns === 'schema' ? 'row' : 'line'} ${formatCount(line)}${column === undefined ? '' : `, column ${column}`}`;
  const limit = maxBadRows
    ? `There are more bad rows than the ${plural(maxBadRows, 'row')} that tables.${name}.maxBadRows allows.`
    : `To set bad rows aside, set tables.${name}.maxBadRows.`;
  return new FanjoinError(
    'data',
    [`${place}: ${reason}.`, hint, fatal || (systematic && !maxBadRows) ? '' : limit].filter(Boolean).join('\n'),
  );
}
