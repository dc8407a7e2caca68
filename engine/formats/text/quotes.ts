import { CR, LF } from './byte-stream.ts';
import { endsEmptyLine, startsWith } from './count.ts';
import { BOM } from './decode.ts';

/** The marks of delimited text. `quote` and `escape` are one ASCII character, or empty. */
export interface Grammar {
  readonly delimiter: string;
  readonly quote: string;
  readonly escape: string;
  /** A line that starts with this is no record, unless it is inside quotes. */
  readonly comment?: string;
}

export const WHITESPACE = 'whitespace';

const TAB = 9;
const SPACE = 32;
/** Stands in for bytes that mean nothing to the grammar. */
const FILLER = 0xff;
const BOM_BYTES = Buffer.from(BOM);
/** Quotes closer than this are found sooner by a loop than by a call to `indexOf`. */
const NEARBY = 48;

/** Whether the escape works outside quotes too, as any but the doubled quote does. */
export function escapesAnywhere({ quote, escape: escaper }: Grammar): boolean {
  return escaper !== '' && escaper !== quote;
}

/** Whether spaces around a quoted field are padding, as they are unless they delimit. */
export function allowsPadding({ delimiter }: Grammar): boolean {
  return delimiter !== WHITESPACE && !delimiter.startsWith(' ');
}

/**
 * Follows whether lines end inside quotes, by the tokenizer's grammar but without making fields. A quote opens only at
 * the start of a field; anywhere else outside quotes it is an ordinary character.
 */
export class QuoteTracker {
  quoted: boolean;
  /** Line feeds inside quotes, those of them that end an empty line, and carriage returns. */
  breaks = 0;
  emptyLines = 0;
  returns = 0;
  /** Quotes that DuckDB may read otherwise: padded ones, and closing ones that the field goes on after. */
  irregular = 0;
  /** Quotes inside unquoted fields. */
  stray = 0;
  readonly #grammar: Grammar;
  readonly #delimiter: Buffer;
  readonly #comment: Buffer | undefined;
  /** The last line end was escaped. */
  #isJoined = false;

  constructor(grammar: Grammar, quoted: boolean) {
    this.quoted = quoted;
    this.#grammar = grammar;
    this.#delimiter = Buffer.from(grammar.delimiter === WHITESPACE ? ' ' : grammar.delimiter);
    this.#comment = grammar.comment ? Buffer.from(grammar.comment) : undefined;
  }

  /** Whether the last line's record goes on. */
  get isOpen(): boolean {
    return this.quoted || this.#isJoined;
  }

  /** Takes the next whole lines. */
  follow(lines: Buffer): void {
    const block = escapesAnywhere(this.#grammar) ? this.#withoutEscapes(lines) : lines;
    const { length } = block;
    const quote = this.#grammar.quote.charCodeAt(0);
    const isDoubled = this.#grammar.escape === this.#grammar.quote;
    const separator = this.#delimiter.length === 1 ? this.#delimiter[0] : LF;
    let closed = 0;
    for (let at = 0; at < length; at++) {
      if (!this.quoted) {
        const near = Math.min(length, at + NEARBY);
        while (at < near && block[at] !== quote) at++;
        if (at === near) at = block.indexOf(quote, at);
        if (at < 0) return;
        if (this.#comment && isInComment(block, at, closed, this.#comment))
          at = (block.indexOf(LF, at) + 1 || length) - 1;
        else
          this.quoted =
            at === 0 || block[at - 1] === separator || block[at - 1] === LF || this.#opens(block, at, closed);
        continue;
      }
      for (; at < length; at++) {
        const byte = block[at];
        if (byte === LF) {
          this.breaks++;
          if (endsEmptyLine(block, at)) this.emptyLines++;
        } else if (byte === CR) this.returns++;
        else if (byte === quote) {
          if (!isDoubled || block[at + 1] !== quote) break;
          at++;
        }
      }
      if (at >= length) return;
      this.quoted = false;
      closed = at + 1;
      const next = block[closed];
      if (next !== separator && next !== LF && next !== CR && !this.#delimits(block, closed)) this.irregular++;
    }
  }

  resetCounts(): void {
    this.breaks = 0;
    this.emptyLines = 0;
    this.returns = 0;
    this.irregular = 0;
  }

  /** Takes lines for as long as their record goes on, and says how many bytes that was. */
  finishRecord(block: Buffer): number {
    let end = 0;
    while (this.isOpen && end < block.length) {
      const start = end;
      end = block.indexOf(LF, start) + 1 || block.length;
      this.follow(block.subarray(start, end));
    }
    return end;
  }

  /** A copy in which each escape and the byte after it are filler, as is the start of a line that was joined on. */
  #withoutEscapes(lines: Buffer): Buffer {
    const block = Buffer.concat([Buffer.alloc(this.#isJoined ? 1 : 0, FILLER), lines]);
    const escaper = this.#grammar.escape.charCodeAt(0);
    for (let at = block.indexOf(escaper); at >= 0; at = block.indexOf(escaper, at + 2)) {
      block[at] = block[at + 1] = FILLER;
    }
    if (lines.length > 0) this.#isJoined = block.at(-1) !== LF;
    return block;
  }

  #delimits(block: Buffer, at: number): boolean {
    return startsWith(block, at, this.#delimiter);
  }

  #opens(block: Buffer, quote: number, closed: number): boolean {
    const { length } = this.#delimiter;
    let start = quote;
    if (allowsPadding(this.#grammar)) while (block[start - 1] === SPACE) start--;
    let opens = startsLine(block, start) || (this.#grammar.delimiter === WHITESPACE && block[start - 1] === TAB);
    for (let end = start; !opens && end <= quote; end++) {
      if (!this.#delimits(block, end - length)) continue;
      // A delimiter such as `||` can overlap itself, so count from a place known to be between delimiters.
      let at = length === 1 ? end : Math.max(closed, block.lastIndexOf(LF, end - 1) + 1);
      let isAfterDelimiter = true;
      while (at < end) {
        isAfterDelimiter = this.#delimits(block, at);
        at += isAfterDelimiter ? length : 1;
      }
      opens = isAfterDelimiter && at === end;
    }
    if (!opens) this.stray++;
    if (opens ? start < quote || length === 1 : length > 1) this.irregular++;
    return opens;
  }
}

/** `closed` is where the last quoted field ended. */
function isInComment(block: Buffer, at: number, closed: number, comment: Buffer): boolean {
  const start = block.lastIndexOf(LF, at) + 1;
  const first = startsWith(block, start, BOM_BYTES) ? start + BOM_BYTES.length : start;
  return start >= closed && startsWith(block, first, comment);
}

/** Also after a byte-order mark, which concatenating files leaves at the start of a line. */
function startsLine(block: Buffer, at: number): boolean {
  const isAfterMark = startsWith(block, at - BOM_BYTES.length, BOM_BYTES);
  const start = isAfterMark ? at - BOM_BYTES.length : at;
  return start === 0 || block[start - 1] === LF;
}
