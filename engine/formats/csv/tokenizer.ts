import { BOM } from '../text/decode.ts';
import { allowsPadding, type Grammar, WHITESPACE } from '../text/quotes.ts';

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
  readonly cells: (string | null)[];
  readonly quotedCells: number;
  readonly badQuote?: 'unclosed' | 'overrun';
}

/** The records in whole lines of delimited text. Unless `isLast`, it stops before one whose quote is still open. */
export function* tokenize(text: string, dialect: Dialect, isLast: boolean): Generator<Tokens> {
  const { delimiter, quote, nulls, padded } = dialect;
  const isPlain = delimiter !== WHITESPACE && !padded;
  let nextQuote = -1;
  for (let start = 0; start < text.length; ) {
    const first = text[start] === BOM ? start + 1 : start;
    const lineEnd = text.indexOf('\n', first);
    if (nextQuote < first) {
      const found = quote ? text.indexOf(quote, first) : -1;
      nextQuote = found < 0 ? text.length : found;
    }
    let tokens: Tokens;
    if (isPlain && nextQuote > lineEnd) {
      const cells: Tokens['cells'] = text.slice(first, withoutReturn(text, first, lineEnd)).split(delimiter);
      for (let index = 0; index < cells.length; index++)
        if (nulls.includes(cells[index] as string)) cells[index] = null;
      tokens = { start, end: lineEnd + 1, lines: 1, cells, quotedCells: 0 };
    } else {
      tokens = tokenizeRecord(text, start, first, dialect);
    }
    if (tokens.badQuote === 'unclosed' && !isLast) return;
    yield tokens;
    start = tokens.end;
  }
}

function withoutReturn(text: string, start: number, lineEnd: number): number {
  while (lineEnd > start && text[lineEnd - 1] === '\r') lineEnd--;
  return lineEnd;
}

function tokenizeRecord(text: string, start: number, at: number, dialect: Dialect): Tokens {
  const { delimiter, quote, escape: escaper, nulls, padded } = dialect;
  const isWhitespace = delimiter === WHITESPACE;
  const canPad = allowsPadding(dialect);
  const cells: Tokens['cells'] = [];
  let lines = 1;
  let quotedCells = 0;
  let badQuote: Tokens['badQuote'];
  let lineEnd = text.indexOf('\n', at);
  const skipWhitespace = (): void => {
    while (isWhitespace && (text[at] === ' ' || text[at] === '\t')) at++;
  };
  const delimits = (index: number): boolean =>
    isWhitespace
      ? text[index] === ' ' || text[index] === '\t'
      : text[index] === delimiter[0] && text.startsWith(delimiter, index);

  for (skipWhitespace(); ; ) {
    let opening = at;
    while (canPad && text[opening] === ' ') opening++;
    let quoted: string | undefined;
    if (text[opening] === quote) {
      quoted = '';
      let from = opening + 1;
      for (at = from; text[at] !== quote || (escaper === quote && text[at + 1] === quote); at++) {
        if (at >= text.length)
          return { start, end: text.length, lines: lines - 1, cells, quotedCells, badQuote: 'unclosed' };
        if (text[at] === '\n') lines++;
        else if (text[at] === escaper && (text[at + 1] === quote || text[at + 1] === escaper)) {
          quoted += text.slice(from, at);
          from = ++at;
        }
      }
      quoted += text.slice(from, at++);
      if (at > lineEnd) lineEnd = text.indexOf('\n', at);
    }
    const contentEnd = withoutReturn(text, at, lineEnd);
    const fieldStart = at;
    while (at < contentEnd && !delimits(at)) at++;
    const rest = text.slice(fieldStart, at);
    if (quoted === undefined) {
      const cell = padded ? rest.replace(/^ +|(?<! ) +$/g, '') : rest;
      cells.push(nulls.includes(cell) ? null : cell);
    } else {
      cells.push(quoted);
      quotedCells++;
      if (/[^ ]/.test(rest)) badQuote = 'overrun';
    }
    skipWhitespace();
    if (at >= contentEnd) return { start, end: lineEnd + 1, lines, cells, quotedCells, badQuote };
    if (!isWhitespace) at += delimiter.length;
  }
}
