import { pMapIterable } from 'p-map';
import { type Extent, isWhole, type Scan } from '../../model/scan.ts';
import type { Boundary, ScanReport, Skipped } from '../../model/scan-report.ts';
import type { Store } from '../../store/store.ts';
import { KB } from '../../units.ts';
import { ByteStream, LF, MAX_RECORD_BYTES, readOnward } from './byte-stream.ts';
import { countLines } from './count.ts';
import { HEAD_BYTES, transcoder } from './decode.ts';
import { fetchBytes, type OpenFile, OVERRUN_BYTES, openTexts } from './open.ts';
import { QuoteTracker } from './quotes.ts';
import type { Layout, TextFormat } from './text-format.ts';

const FETCHES = 16;

/** The scan's splits in order, the small ones fetched ahead. */
export async function* splitsOf(format: TextFormat, scan: Scan, store: Store): AsyncGenerator<Split> {
  const fetch = async (extent: Extent): Promise<[Extent, ByteStream]> => [extent, await fetchBytes(extent, store)];
  for await (const [extent, raw] of pMapIterable(scan.extents, fetch, { concurrency: FETCHES })) {
    for await (const file of openTexts(raw, { extent, format, settings: scan.settings, store })) {
      const { path } = file.stream;
      const split = new Split({ ...extent, path }, file, format.layout(file.head, scan.settings, path), store);
      try {
        yield split;
      } finally {
        await split.close();
      }
    }
  }
}

/**
 * The records that start in an extent's range. Its lines are those that start in the range, and whether the first of them
 * continues a quoted field is guessed; the report's `boundary` says what is needed to prove the guess.
 */
export class Split {
  readonly extent: Extent;
  readonly file: OpenFile;
  readonly layout: Layout;
  /** Follows the records given so far. */
  quotes: QuoteTracker | undefined;
  /** Lines of the range before its first record, and lines given so far. */
  linesSkipped = 0;
  linesGiven = 0;
  /** Whether a line so far has had one of the starts that were asked about. */
  hasOddLine = false;
  readonly #store: Store;
  #stream: ByteStream;
  #boundary: Boundary = { startsQuoted: false, endsQuoted: [false, false], lines: 0 };
  #linesBefore = 0;
  #emptyLines = 0;
  #mayBeJoined = false;

  constructor(extent: Extent, file: OpenFile, layout: Layout, store: Store) {
    this.extent = extent;
    this.file = file;
    this.layout = layout;
    this.#store = store;
    this.#stream = file.stream;
  }

  /** In the lines given since `restartCounts`, if none is a header or a bad row. */
  get rows(): number {
    const { breaks = 0, emptyLines = 0 } = this.quotes ?? {};
    return (
      this.linesGiven - this.#linesBefore - breaks - (this.layout.hasEmptyRows ? 0 : this.#emptyLines - emptyLines)
    );
  }

  /** From now on `rows`, `hasOddLine` and the counts of `quotes` are about the lines that follow. */
  restartCounts(): void {
    this.#linesBefore = this.linesGiven;
    this.#emptyLines = 0;
    this.hasOddLine = false;
    this.quotes?.resetCounts();
  }

  /** After the blocks, given what was skipped among them. A file's first split adds its preamble and footer. */
  report({ lines, emptyRows }: Skipped = { lines: 0, emptyRows: 0 }): Partial<ScanReport> {
    const { extent, file, layout } = this;
    const { path } = extent;
    if (extent.start === 0) lines += layout.skipLines - (layout.headerLines ?? 0) + file.footerLines;
    return {
      schemas: [{ path, columns: layout.columns }],
      skipped: lines + emptyRows > 0 ? [{ path, lines, emptyRows }] : [],
      ...(!isWhole(extent) && { boundary: this.#boundary }),
    };
  }

  /** Blocks of whole lines in UTF-8. Each lasts until the next is asked for. */
  async *blocks(oddStarts: readonly string[] = []): AsyncGenerator<Buffer> {
    const { extent, file, layout } = this;
    if (!file.splittable && extent.start > 0) return;
    const end = file.splittable ? extent.end : Infinity;
    const isFirst = await this.#seek();
    const stream = this.#stream;
    const toUtf8 = transcoder(file.encoding, extent.path);
    const starts = oddStarts.map((start) => Buffer.from(start));
    const counted = (block: Buffer): Buffer => {
      const { lines, empty, hasOdd } = countLines(block, starts);
      this.linesGiven += lines;
      this.#emptyLines += empty;
      this.hasOddLine ||= hasOdd;
      return block;
    };
    const take = async (limit: number): Promise<Buffer | undefined> => {
      const block = await this.#lines(limit);
      return block && toUtf8(block.at(-1) === LF ? block : Buffer.concat([block, Buffer.from(layout.newline)]));
    };

    const startsQuoted = !isFirst && (extent.quoted?.[extent.start] ?? (await this.#looksQuoted()));
    const quotes = layout.grammar && new QuoteTracker(layout.grammar, startsQuoted);
    let otherwise = isFirst || !layout.grammar ? undefined : new QuoteTracker(layout.grammar, !startsQuoted);
    let isSkipping = startsQuoted;
    this.quotes = quotes;
    for (let block = await take(end); block; block = await take(end)) {
      // Of the other reading only the state is wanted, and only a quote can change that.
      if (otherwise && (layout.lineEscape || block.includes(layout.grammar?.quote ?? ''))) otherwise.follow(block);
      if (quotes && isSkipping) {
        const skipped = quotes.finishRecord(block);
        this.linesSkipped += countLines(block.subarray(0, skipped)).lines;
        block = block.subarray(skipped);
        isSkipping = quotes.isOpen;
        quotes.resetCounts();
      }
      quotes?.follow(block);
      // Two readings that agree at a line end agree from there on.
      if (otherwise?.quoted === quotes?.quoted) otherwise = undefined;
      if (block.length > 0) yield counted(block);
      stream.release();
    }
    const ends = [quotes?.quoted ?? false, (otherwise ?? quotes)?.quoted ?? false] as const;
    const lines = this.linesSkipped + this.linesGiven;
    this.#boundary = { startsQuoted, endsQuoted: startsQuoted ? [ends[1], ends[0]] : ends, lines };

    for (const limit = stream.position + MAX_RECORD_BYTES; quotes?.isOpen && !isSkipping; ) {
      const block = await take(limit);
      if (!block) return;
      const length = quotes.finishRecord(block);
      stream.putBack(block.subarray(length));
      yield counted(block.subarray(0, length));
    }
  }

  /** What follows the latest block, if that is little. */
  async rest(): Promise<string | undefined> {
    const bytes = await this.#stream.peek(4 * KB);
    return bytes.length < 4 * KB ? bytes.toString() : undefined;
  }

  /** After the blocks: whether only blank lines follow. */
  async isAtEnd(): Promise<boolean> {
    return (await this.rest())?.trim() === '';
  }

  async close(): Promise<void> {
    await this.#stream.close();
  }

  /**
   * The next lines that start before `limit`. No range ends after an escape, so that whether a range starts inside a
   * record depends on quotes alone.
   */
  async #lines(limit: number): Promise<Buffer | undefined> {
    const stream = this.#stream;
    const block = await stream.lines(this.#mayBeJoined ? Math.max(limit, stream.position + 1) : limit);
    const { lineEscape } = this.layout;
    if (block && lineEscape) this.#mayBeJoined = block.at(-2) === lineEscape.charCodeAt(0);
    return block;
  }

  /** Moves to the range's first line that is not above the rows. True if that is the first row, or there is none. */
  async #seek(): Promise<boolean> {
    const { extent, file, layout } = this;
    let skipped = 0;
    while (skipped < layout.skipLines && (await file.stream.lines(file.stream.position + 1))) skipped++;
    if (extent.start === 0) this.linesSkipped = skipped;
    if (extent.start <= file.stream.position) return true;
    if (extent.start > HEAD_BYTES) {
      await file.stream.close();
      const start = extent.start - 2;
      const chunks = readOnward({ ...extent, bytes: file.bytes }, start, extent.end + OVERRUN_BYTES, this.#store);
      this.#stream = new ByteStream(extent.path, chunks, start);
    }
    while (await this.#lines(extent.start));
    return false;
  }

  /** Guesses that the range starts inside quotes if its first quotes make more sense that way. */
  async #looksQuoted(): Promise<boolean> {
    const { grammar } = this.layout;
    if (!grammar) return false;
    const lines = await this.#stream.peek(OVERRUN_BYTES);
    const [outside = 0, inside = 0] = [false, true].map((quoted) => {
      const tracker = new QuoteTracker(grammar, quoted);
      tracker.follow(lines);
      return tracker.stray + 2 * tracker.irregular + (tracker.quoted ? 0.5 : 0);
    });
    return inside < outside;
  }
}
