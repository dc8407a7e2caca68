import type { Pinned } from '../../model/object.ts';
import type { Scan, Settings } from '../../model/scan.ts';
import type { ColumnName, Fault, Skipped } from '../../model/scan-report.ts';
import type { Store } from '../../store/store.ts';
import type { Reader } from '../local-files.ts';
import type { Spelling } from '../values/notation.ts';
import type { Value } from '../values/value.ts';
import type { ByteStream, Transform } from './byte-stream.ts';
import type { Grammar, QuoteTracker } from './quotes.ts';

/** A kind of text file made of lines. */
export interface TextFormat {
  /** The texts in a file, if it is not text itself, whether compressed or in a zip archive. There is at least one. */
  unpack?(raw: ByteStream, object: Pinned, settings: Settings, store: Store): AsyncIterable<ByteStream>;
  /** If a peek at a file shows that it is not a record to a line, a way to make it so. */
  reframe?(stream: ByteStream): Promise<Transform | undefined>;
  /** Settles what the table's files must share, from the first one's head. */
  sniff?(head: string, settings: Settings, path: string): Settings;
  /** Reads a file's head: its first whole lines, the same whichever split asks. */
  layout(head: string, settings: Settings, path: string): Layout;
}

/** How one file is laid out. */
export interface Layout {
  /** Lines before the first row. */
  readonly skipLines: number;
  /** How many of those are its header. */
  readonly headerLines?: number;
  readonly newline: string;
  /** What a record's cells are. A format with no header adds to them as it parses. */
  readonly columns: readonly ColumnName[];
  readonly spelling: Spelling;
  /** Set if a record can span lines. */
  readonly grammar?: Grammar;
  /** A line that ends with this character may go on in the next. */
  readonly lineEscape?: string;
  /** An empty line is a row, as it is in a file of one column. */
  readonly hasEmptyRows?: boolean;
  /** Why the table's columns should not be taken from this file, if anything. */
  ambiguity?(): Fault | undefined;
  /** The records in whole lines. Unless `isLast`, it stops before one that is unfinished. */
  records(text: string, isLast: boolean): Iterable<TextRecord>;
  /** The fault of a file that ends with this record, if any. */
  footer?(record: TextRecord): Fault | undefined;
  /**
   * DuckDB's reader, if it can be trusted with a file like this. Its cells are each column's text, and then
   * whether the row needs a closer look.
   */
  direct?(scan: Scan, skipLines: number): DirectReader | undefined;
}

export interface TextRecord {
  /** Where it lies in the text, with its line end. */
  readonly start: number;
  readonly end: number;
  readonly lines: number;
  /** Absent for what is not a row, such as a blank line. */
  readonly cells?: readonly Value[];
  /** What the receipt counts it as, if it is neither a row nor blank. */
  readonly skipped?: keyof Skipped;
  readonly fault?: Fault & { readonly isShort?: boolean };
}

export interface DirectReader extends Reader {
  /** It would take lines that start like these for rows, which they may not be. */
  readonly oddStarts?: readonly string[];
  /** Whether DuckDB might misread a split's latest lines without failing. */
  distrusts?(block: Buffer, quotes: QuoteTracker | undefined): boolean;
}
