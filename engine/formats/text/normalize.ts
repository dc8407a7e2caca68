import type { Session } from '../../duckdb/session.ts';
import type { Evidence } from '../../model/evidence.ts';
import type { Extent, Scan, ScanColumn } from '../../model/scan.ts';
import type { BadRow, RowFault, ScanReport } from '../../model/scan-report.ts';
import { MB } from '../../units.ts';
import type { Reader } from '../local-files.ts';
import type { FileSpelling } from '../values/evidence.ts';
import { textOf, type Value } from '../values/value.ts';
import { MAX_RECORD_BYTES } from './byte-stream.ts';
import { withCause } from './cause.ts';
import { type Cell, cellPickers, cellReader, refusedCells } from './cell-readers.ts';
import { isUndecodable, textOfLines } from './decode.ts';
import { misfit, tooLong, undecodable } from './faults.ts';
import type { Split } from './split.ts';
import type { Spool } from './spool.ts';
import type { TextRecord } from './text-format.ts';

const MAX_REJECT_CHARACTERS = MB;

export interface Normalizing {
  readonly scan: Scan;
  readonly spool: Spool;
  readonly session: Session;
  /** Told where each good row is, its line counted as a bad row's would be. */
  readonly onRow?: (extent: Extent, line: number) => void;
}

/** How to get one column out of a batch of records. */
interface BatchColumn {
  readonly column: ScanColumn;
  readonly pick: (cells: readonly Value[]) => Value;
  readonly read: (value: Value) => Cell;
  readonly refused: ReadonlySet<string> | undefined;
}

/** Parses text with our own tokenizer and writes its good rows as plain CSV, noting bad rows and evidence of types. */
export class Normalizer {
  readonly #split: Split;
  /** How many rows may still be set aside. */
  readonly #allowance: number;
  readonly #context: Normalizing;
  readonly #spelling: FileSpelling;
  readonly #readers: readonly (Pick<BatchColumn, 'column' | 'read'> & { readonly evidence: Evidence })[];
  readonly #badRows: BadRow[] = [];
  readonly #skipped = { lines: 0, emptyRows: 0 };
  #pending = '';
  /** A long record is parsed again only when its text has doubled. */
  #parseAt = 0;
  #rows = 0;
  #linesParsed = 0;
  #typesFit = true;

  constructor(split: Split, allowance: number, context: Normalizing) {
    this.#split = split;
    this.#allowance = allowance;
    this.#context = context;
    this.#spelling = { ...split.layout.spelling, path: split.extent.path };
    this.#readers = context.scan.columns.map((column) => {
      const evidence = {};
      return { column, evidence, read: cellReader(column, this.#spelling, evidence) };
    });
  }

  /** More rows are bad than may be set aside, so there is no point in parsing on. */
  get hasFailed(): boolean {
    return this.#badRows.length > this.#allowance || this.#badRows.at(-1)?.fatal === true;
  }

  /** Whether all that it was given is written, so that other rows may follow in the spool. */
  get isIdle(): boolean {
    return this.#pending === '';
  }

  /** Takes the split's next lines. */
  async add(block: Buffer): Promise<void> {
    this.#pending += textOfLines(block);
    if (this.#pending.length < this.#parseAt) return;
    this.#pending = await this.#write(this.#pending, false);
    this.#parseAt = Math.min(2 * this.#pending.length, MAX_RECORD_BYTES);
    if (this.#pending.length > MAX_RECORD_BYTES) await this.#write(this.#pending, true);
  }

  /** Counts the split's next lines, which are in the spool as they were. */
  passOver(lines: number, rows: number): void {
    this.#linesParsed += lines;
    this.#rows += rows;
  }

  async finish(): Promise<Partial<ScanReport>> {
    if (!this.hasFailed) await this.#write(this.#pending, true);
    return {
      ...this.#split.report(this.#skipped),
      rows: this.#rows,
      usable: this.#typesFit && !this.hasFailed,
      evidence: this.#readers.map(({ column, evidence }) => [column.key, evidence]),
      badRows: this.#badRows,
    };
  }

  /** Writes the records of the text, and returns what is left of it for the next call. */
  async #write(text: string, isLast: boolean): Promise<string> {
    const { extent, linesSkipped } = this.#split;
    const { scan, spool, onRow } = this.#context;
    const records = await this.#parse(text, isLast);
    const columns = await this.#columnsOf(records);
    const hasBadBytes = isUndecodable(text);
    let output = '';
    let longest = 0;
    for (const record of records) {
      const { start, end, cells } = record;
      const line = linesSkipped + this.#linesParsed + 1;
      this.#linesParsed += record.lines;
      let fault: RowFault | undefined = record.fault;
      if (hasBadBytes && !record.skipped && isUndecodable(text.slice(start, end))) fault = undecodable(scan.settings);
      if (end - start > MAX_RECORD_BYTES) fault = tooLong(scan.settings);
      const row = fault ?? (cells && this.#rowOf(cells, columns));
      if (typeof row === 'string') {
        output += `${row}\n`;
        longest = Math.max(longest, row.length);
        this.#rows++;
        onRow?.(extent, line);
      } else if (row) {
        // Only the first is ever shown with its advice.
        const isShown = this.#badRows.length === 0 && record.fault && row === record.fault;
        const cause = isShown ? await withCause(record.fault, text.slice(start), this.#split, scan.settings) : row;
        this.#badRows.push({ path: extent.path, line, ...cause, row: rejectedText(text, record) });
        if (this.hasFailed) return '';
      } else if (record.skipped) {
        this.#skipped[record.skipped]++;
      }
    }
    if (output !== '') {
      spool.begin(normalizedReader(scan.columns, longest), extent.constants ?? []);
      spool.write(output);
    }
    return text.slice(records.at(-1)?.end ?? 0);
  }

  /** A last row that may be a footer waits, since only the end of the file shows whether it is one. */
  async #parse(text: string, isLast: boolean): Promise<TextRecord[]> {
    const { layout } = this.#split;
    const records = [...layout.records(text, isLast)];
    const position = records.findLastIndex((record) => record.cells);
    const last = records[position];
    const fault = last && layout.footer?.(last);
    if (!last || !fault) return records;
    if (!isLast) return records.slice(0, position);
    return (await this.#split.isAtEnd()) ? records.with(position, { ...last, fault }) : records;
  }

  async #columnsOf(records: readonly TextRecord[]): Promise<BatchColumn[]> {
    const columns: BatchColumn[] = [];
    const pickerOf = cellPickers(this.#split.layout.columns);
    for (const { column, read } of this.#readers) {
      const pick = pickerOf(column);
      const values = (): Value[] => records.map(({ cells = [] }) => pick(cells));
      const refused = await refusedCells(column, values, this.#spelling, this.#context.session);
      columns.push({ column, pick, read, refused });
    }
    return columns;
  }

  /** A line for `normalizedReader`, or the first value that does not fit. Every value is read, since each may be evidence. */
  #rowOf(cells: readonly Value[], columns: readonly BatchColumn[]): string | RowFault {
    let row = '';
    let fault: RowFault | undefined;
    for (const { column, pick, read, refused } of columns) {
      const value = pick(cells);
      const cell = value === null ? null : read(value);
      if (cell === null) row += ',';
      else if (cell !== undefined && !refused?.has(cell))
        row += `,"${cell.includes('"') ? cell.replaceAll('"', '""') : cell}"`;
      else if (column.rule.declared) fault ??= misfit(column, textOf(value), this.#context.scan.settings);
      else {
        row += ',';
        this.#typesFit = false;
      }
    }
    return fault ?? (row || '""');
  }
}

function rejectedText(text: string, { start, end }: TextRecord): string {
  const kept = text.slice(start, Math.min(end, start + MAX_REJECT_CHARACTERS));
  return kept.replace(/\r?\n$/, '').replace(/\p{Cs}/gu, '');
}

/** Reads what a Normalizer writes: an empty field, so that no line is blank, and then each column. */
function normalizedReader(columns: readonly ScanColumn[], longestLine: number): Reader {
  const cells = columns.map((_, index) => `f${index}`);
  const types = ['lead', ...cells].map((name) => `${name}: 'VARCHAR'`).join(', ');
  const bytes = Math.max(4 * MB, 4 * 2 ** Math.ceil(Math.log2(longestLine + 1)));
  return {
    call: 'read_csv',
    options: `auto_detect = false, header = false, delim = ',', quote = '"', escape = '"', comment = '', new_line = '\\n',
      allow_quoted_nulls = false, compression = 'none', max_line_size = ${bytes}, buffer_size = ${bytes}, columns = {${types}}`,
    // The last tells these rows from those that were kept as they were.
    cells: [...cells, 'NULL::VARCHAR'],
  };
}
