import { FanjoinError } from '../../errors.ts';
import type { Settings } from '../../model/scan.ts';
import { KB } from '../../units.ts';
import { show } from '../../wording.ts';
import { WHITESPACE } from '../text/quotes.ts';
import {
  areTyped,
  DELIMITER_LINE,
  type HeadRow,
  headerNames,
  headRows,
  isSpaces,
  namesTypedColumn,
  shareWithWidth,
} from './head.ts';
import { findTop } from './preamble.ts';

/** In order of preference: the later a mark is, the more often it also stands inside values. */
const PUNCTUATION = ['\t', '\x01', ';', '|', ',', '||', '::', '|~|'];
const CONTROL = ['\t', '\x01'];

/** A file's head as one delimiter would have it. */
interface Candidate {
  readonly delimiter: string;
  /** The rows that are not blank: those above the table, and the table's own. */
  readonly above: readonly HeadRow[];
  readonly rows: readonly HeadRow[];
  /** Nothing shows that the rows above are not the table's. */
  readonly isUnproven: boolean;
  readonly width: number;
  /** The share of the table's rows that have that width. */
  readonly share: number;
}

/** Settles the delimiter from a table's first file, or asks if it can be read in two ways. */
export function sniff(head: string, settings: Settings, path: string): Settings {
  const given = settings.delimiter ?? DELIMITER_LINE.exec(head)?.[1];
  if (given === undefined && !settings.columns && /^\{\s*"[^"\n]*"\s*:/.test(head)) {
    const advice = `If it is, set tables.${settings.table}.format: jsonl. If not, set tables.${settings.table}.delimiter.`;
    throw new FanjoinError('data', `${path} looks like JSON, and not like delimited text.\n${advice}`);
  }
  const { delimiter, above, isUnproven } =
    given === undefined ? chooseDelimiter(head, settings, path) : candidateOf(head, settings, given);
  if (isUnproven) throw titleOrRow(head, above, settings, path);
  return { ...settings, delimiter, ...(above.length > 0 && { titled: true }) };
}

function candidateOf(head: string, settings: Settings, delimiter: string): Candidate {
  const all = headRows(head, { ...settings, delimiter });
  const { at, rival } = findTop(all, { ...settings, delimiter });
  const above = all.slice(0, rival ?? at).filter((row) => row.filled > 0);
  const rows = all.slice(rival ?? at).filter((row) => row.filled > 0);
  const width = settings.columns?.length ?? headerNames(rows).length;
  return { delimiter, above, rows, isUnproven: rival !== undefined, width, share: shareWithWidth(rows, width) };
}

function chooseDelimiter(head: string, settings: Settings, path: string): Candidate {
  const named = /\.(csv|tsv)(\.\w+)?$/i.exec(path)?.[1]?.toLowerCase();
  const usual = candidateOf(head, settings, named === 'tsv' ? '\t' : ',');
  const candidates = [...PUNCTUATION, ...spaceDelimiters(head)]
    .filter((delimiter) => head.includes(delimiter === WHITESPACE ? ' ' : delimiter))
    .map((delimiter) => (delimiter === usual.delimiter ? usual : candidateOf(head, settings, delimiter)));

  const consistent = candidates.filter(
    ({ delimiter, above, rows, width }) =>
      width > 1 && !isSpaces(delimiter) && shareWithWidth([...above, ...rows], width) === 1,
  );
  if (named === 'tsv' && consistent.includes(usual)) return usual;
  const [first, second] = likeliest(consistent, head, named === 'csv', settings);
  if (first && second) throw eitherDelimiter(first, second, settings, path);

  const scored = candidates.map((candidate) => ({ candidate, score: scoreOf(candidate, settings) }));
  const best = first ?? scored.filter(({ score }) => score > 0).sort((a, b) => b.score - a.score)[0]?.candidate;
  if (!best) return usual;
  const isOneColumn = usual.width === 1 && usual.share === 1 && usual.above.length === 0;
  if (!isOneColumn || (CONTROL.includes(best.delimiter) && !named)) return best;

  // The file is also one well-formed column, whose values have that mark in them.
  const namesValues = namesTypedColumn(best.rows);
  // A single value that splits into a word above a number could be chance.
  const isEvident = namesValues && best.rows.length > 2;
  if (best.above.length > 0) {
    const startsWithName = /^[#\w]+$/.test(usual.rows[0]?.cells[0] ?? '');
    if ((isEvident || (namesValues && !startsWithName)) && !best.isUnproven) return best;
    const isUnlikely = best.share < 1 || isSpaces(best.delimiter) || (best.isUnproven && startsWithName);
    if (isUnlikely && !namesValues) return usual;
    throw titleOrRow(head, best.above, settings, path);
  }
  if (isSpaces(best.delimiter) && (settings.columns || (named && !namesValues))) return usual;
  const isUnexpected = isSpaces(best.delimiter)
    ? named && !(isEvident && best.width > 2)
    : named === 'tsv' && !namesValues;
  if (isUnexpected) throw eitherDelimiter(usual, best, settings, path);
  return best;
}

function spaceDelimiters(head: string): string[] {
  const runs = head.slice(0, 4 * KB).match(/ {2,}(?=[^ ])/g) ?? [];
  const [shortest = ''] = runs.sort();
  // A run of spaces delimits only if it never varies. Otherwise the columns are aligned.
  const isSteady = shortest && !/^ /m.test(head) && runs.every(({ length }) => length % shortest.length === 0);
  return [...(isSteady ? [shortest] : []), ' ', WHITESPACE];
}

/** Of delimiters that each give every row one width, those that no sign speaks against. */
function likeliest(all: readonly Candidate[], head: string, isNamedCsv: boolean, { columns }: Settings): Candidate[] {
  const merits: ((candidate: Candidate) => number | boolean)[] = [
    ({ rows }) => rows.reduce((total, { quotedCells }) => total + quotedCells, 0),
    (candidate) => !isHollow(candidate),
    ({ delimiter }) => !isNamedCsv && CONTROL.includes(delimiter),
    // In a number or in prose, a comma stands between digits or before a space.
    ({ delimiter }) => delimiter !== ',' || /(?<!\d),[^ ]|,[^\d ]/.test(head),
    ({ rows }) => (columns ?? []).filter((_, index) => areTyped(rows.map(({ cells }) => cells[index] ?? ''))).length,
  ];
  let left = [...all];
  for (const merit of merits) {
    if (left.length < 2) break;
    const values = left.map((candidate) => Number(merit(candidate)));
    left = left.filter((_, index) => values[index] === Math.max(...values));
  }
  return left;
}

/** Half of `||`, or one space of a run, makes columns that are always empty. */
function isHollow({ rows, width }: Candidate): boolean {
  const inner = rows[0]?.cells.slice(1, width) ?? [];
  return inner.some((_, index) => rows.every(({ cells }) => !cells[index + 1]));
}

/** For a file with a preamble or bad rows: roughly the share of its lines that the delimiter accounts for. */
function scoreOf(candidate: Candidate, { columns }: Settings): number {
  const { delimiter, above, rows, width, share } = candidate;
  const found = headerNames(rows).length;
  // A delimiter that gives the wrong number of columns still beats none, so that the message can give the number.
  const fallback = columns && found > 1 ? shareWithWidth(rows, found) / 4 : 0;
  let score = Math.max(width > 1 ? share : 0, fallback);
  score *= (rows.length + above.length / 2) / (rows.length + above.length || 1);
  if (isHollow(candidate) && (!columns || delimiter === ' ')) score *= 0.95;
  if (!isSpaces(delimiter)) return score;
  return score > 0.5 || (columns && columns.length > 1) ? score * 0.8 : 0;
}

function eitherDelimiter(one: Candidate, other: Candidate, { table }: Settings, path: string): FanjoinError {
  const marks = `${show(one.delimiter)} or ${show(other.delimiter)}`;
  return new FanjoinError(
    'data',
    `${path}: its delimiter may be ${marks}, and no row tells.\nSet tables.${table}.delimiter.`,
  );
}

function titleOrRow(head: string, above: readonly HeadRow[], { table }: Settings, path: string): FanjoinError {
  const [first, last] = [above[0], above.at(-1)] as [HeadRow, HeadRow];
  const key = `tables.${table}`;
  return new FanjoinError(
    'data',
    `${path}, line ${first.lastLine}: ${show(head.slice(first.start, first.end).trim())} may be a title or the header.
If it is a title, set ${key}.skipRows: ${last.lastLine}. If it is the header, set ${key}.skipRows: ${first.lastLine - first.lines}, and for a file of one column set ${key}.delimiter to a mark that no value has.`,
  );
}
