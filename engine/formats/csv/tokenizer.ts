import { BOM } from '../text/decode.ts';
import { allowsPadding, escapesAnywhere, type Grammar, WHITESPACE } from '../text/quotes.ts';

export interface Dialect extends Grammar {
  /** Unquoted fields that are NULL. */
  readonly nulls: readonly string[];
  /** Spaces around an unquoted field are not part of it. */
  readonly padded?: boolean;
}

export interface Tokens {
  readonly start: number;
  readonly end: number;
  readonly lines: number;
  /** None if the line is a comment. */
  readonly cells: (string | null)[];
  readonly quotedCells: number;
  /** `unclosed` and `overrun` are quotes. `dangling` is an escaped line end with nothing after it. */
  readonly broken?: 'unclosed' | 'overrun' | 'dangling';
}

/** What a backslash makes of a letter in the exports of Postgres and MySQL. */
const CONTROLS: Record<string, string> = { t: '\t', n: '\n', r: '\r', b: '\b', f: '\f', v: '\v', 0: '\0', Z: '\x1a' };

/** The records in whole lines of delimited text. Unless `isLast`, it stops before one that is unfinished. */
export function* tokenize(text: string, dialect: Dialect, isLast: boolean): Generator<Tokens> {
  const { delimiter, nulls, padded, comment } = dialect;
  const isPlain = delimiter !== WHITESPACE && !padded;
  const nextQuote = finder(text, dialect.quote);
  const nextEscape = finder(text, escapesAnywhere(dialect) ? dialect.escape : '');
  for (let start = 0; start < text.length; ) {
    const first = text[start] === BOM ? start + 1 : start;
    const lineEnd = text.indexOf('\n', first);
    let tokens: Tokens;
    if (comment && text.startsWith(comment, first)) {
      tokens = { start, end: lineEnd + 1, lines: 1, cells: [], quotedCells: 0 };
    } else if (isPlain && nextQuote(first) > lineEnd && nextEscape(first) > lineEnd) {
      const cells: Tokens['cells'] = text.slice(first, withoutReturn(text, first, lineEnd)).split(delimiter);
      for (let index = 0; index < cells.length; index++)
        if (nulls.includes(cells[index] as string)) cells[index] = null;
      tokens = { start, end: lineEnd + 1, lines: 1, cells, quotedCells: 0 };
    } else {
      tokens = tokenizeRecord(text, start, first, dialect);
    }
    if (!isLast && (tokens.broken === 'unclosed' || tokens.broken === 'dangling')) return;
    yield tokens;
    start = tokens.end;
  }
}

/** Gives the next place of a mark from a position that only grows, searching no part of the text twice. */
function finder(text: string, mark: string): (from: number) => number {
  let found = mark ? -1 : Infinity;
  return (from) => {
    if (found < from) found = text.indexOf(mark, from);
    if (found < 0) found = Infinity;
    return found;
  };
}

function withoutReturn(text: string, start: number, lineEnd: number): number {
  while (lineEnd > start && text[lineEnd - 1] === '\r') lineEnd--;
  return lineEnd;
}

function tokenizeRecord(text: string, start: number, at: number, dialect: Dialect): Tokens {
  const { delimiter, quote, escape: escaper, nulls, padded } = dialect;
  const isWhitespace = delimiter === WHITESPACE;
  const canPad = allowsPadding(dialect);
  const looseEscaper = escapesAnywhere(dialect) ? escaper : '';
  const cells: Tokens['cells'] = [];
  let lines = 1;
  let quotedCells = 0;
  let broken: Tokens['broken'];
  let lineEnd = text.indexOf('\n', at);
  const cutShort = (how: Tokens['broken']): Tokens => ({
    start,
    end: text.length,
    lines: lines - 1,
    cells,
    quotedCells,
    broken: how,
  });
  const skipWhitespace = (): void => {
    while (isWhitespace && (text[at] === ' ' || text[at] === '\t')) at++;
  };
  const delimits = (index: number): boolean =>
    isWhitespace
      ? text[index] === ' ' || text[index] === '\t'
      : text[index] === delimiter[0] && text.startsWith(delimiter, index);
  const isMark = (character = ''): boolean => `${quote}${escaper}\r\n${delimiter[0]}`.includes(character);

  for (skipWhitespace(); ; ) {
    let opening = at;
    while (canPad && text[opening] === ' ') opening++;
    let quoted: string | undefined;
    if (text[opening] === quote) {
      quoted = '';
      let from = opening + 1;
      for (at = from; text[at] !== quote || (escaper === quote && text[at + 1] === quote); at++) {
        if (at >= text.length) return cutShort('unclosed');
        if (text[at] === escaper && isMark(text[at + 1])) {
          quoted += text.slice(from, at);
          from = ++at;
        }
        if (text[at] === '\n') lines++;
      }
      quoted += text.slice(from, at++);
      if (at > lineEnd) lineEnd = text.indexOf('\n', at);
    }
    let contentEnd = withoutReturn(text, at, lineEnd);
    const fieldStart = at;
    for (; at < contentEnd && !delimits(at); at++) {
      if (text[at] !== looseEscaper || ++at < lineEnd) continue;
      lines++;
      lineEnd = text.indexOf('\n', at + 1);
      if (lineEnd < 0) return cutShort('dangling');
      contentEnd = withoutReturn(text, at + 1, lineEnd);
    }
    const rest = text.slice(fieldStart, at);
    if (quoted === undefined) {
      const cell = padded ? rest.replace(/^ +|(?<! ) +$/g, '') : rest;
      cells.push(nulls.includes(cell) ? null : unescaped(cell, looseEscaper));
    } else {
      cells.push(quoted);
      quotedCells++;
      if (/[^ ]/.test(rest)) broken = 'overrun';
    }
    skipWhitespace();
    if (at >= contentEnd) return { start, end: lineEnd + 1, lines, cells, quotedCells, broken };
    if (!isWhitespace) at += delimiter.length;
  }
}

/** Before a letter or digit that means nothing, as in `C:\dir`, the escape is an ordinary character. */
function unescaped(field: string, escaper: string): string {
  if (!escaper) return field;
  let text = '';
  let from = 0;
  for (let at = field.indexOf(escaper); at >= 0; at = field.indexOf(escaper, from)) {
    const next = field[at + 1] ?? '';
    const control = escaper === '\\' ? CONTROLS[next] : undefined;
    text += field.slice(from, at) + (control ?? (/[\p{L}\p{N}]/u.test(next) ? escaper + next : next));
    from = at + 2;
  }
  return text + field.slice(from);
}
