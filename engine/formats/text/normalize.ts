import type { Session } from '../../duckdb/session.ts';
import type { Evidence } from '../../model/evidence.ts';
import type { Extent, Scan, ScanColumn } from '../../model/scan.ts';
import type { BadRow, RowFault, ScanReport } from '../../model/scan-report.ts';
import { MB } from '../../units.ts';
import type { Loaded, ReadContext } from '../format.ts';
import type { Reader } from '../local-files.ts';
import { reportOf } from '../reports.ts';
import { castSql } from '../values/convert.ts';
import type { FileSpelling } from '../values/evidence.ts';
import { textOf, type Value } from '../values/value.ts';
import { MAX_RECORD_BYTES } from './byte-stream.ts';
import { withCause } from './cause.ts';
import { type Cell, cellPickers, cellReader, refusedCells } from './cell-readers.ts';
import { isUndecodable, textOfLines } from './decode.ts';
import { misfit, tooLong, undecodable } from './faults.ts';
import { type Split, splitsOf } from './split.ts';
import { Spool } from './spool.ts';
import type { TextFormat, TextRecord } from './text-format.ts';

const MAX_REJECT_CHARACTERS = MB;

interface Normalizing {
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

/** Parses a scan with our own tokenizer and writes its good rows as plain CSV, noting bad rows and evidence of types. */
export async function loadNormalized(
  format: TextFormat,
  scan: Scan,
  { store, session }: ReadContext,
  onRow?: Normalizing['onRow'],
): Promise<Loaded> {
  using spool = new Spool(session);
  const reports: Partial<ScanReport>[] = [];
  let allowance = scan.settings.maxBadRows ?? 0;
  let spelling = {};
  for await (const split of splitsOf(format, scan, store)) {
    const normalizer = new Normalizer(split, allowance, { scan, spool, session, onRow });
    reports.push(await normalizer.run());
    spelling = split.layout.spelling;
    allowance -= reports.at(-1)?.badRows?.length ?? 0;
    if (normalizer.hasFailed) break;
  }
  const report = reportOf(reports);
  const values = scan.columns.map(({ rule }, index) => castSql(rule, `c${index}`, spelling));
  return { ...spool.finish(), report, estimatedRows: report.rows, values };
}

class Normalizer {
  readonly #split: Split;
  /** How many rows may still be set aside. */
  readonly #allowance: number;
  readonly #context: Normalizing;
  readonly #source: FileSpelling;
  readonly #readers: readonly (Pick<BatchColumn, 'column' | 'read'> & { readonly evidence: Evidence })[];
  readonly #badRows: BadRow[] = [];
  readonly #skipped = { lines: 0, emptyRows: 0 };
  #rows = 0;
  #linesParsed = 0;
  #typesFit = true;

  constructor(split: Split, allowance: number, context: Normalizing) {
    this.#split = split;
    this.#allowance = allowance;
    this.#context = context;
    this.#source = { ...split.layout.spelling, path: split.extent.path };
    this.#readers = context.scan.columns.map((column) => {
      const evidence = {};
      return { column, evidence, read: cellReader(column, this.#source, evidence) };
    });
  }

  /** More rows are bad than may be set aside, so there is no point in parsing on. */
  get hasFailed(): boolean {
    return this.#badRows.length > this.#allowance || this.#badRows.at(-1)?.fatal === true;
  }

  async run(): Promise<Partial<ScanReport>> {
    let pending = '';
    let parseAt = 0;
    for await (const block of this.#split.blocks()) {
      // The rest of the range is still followed, for its boundary.
      if (this.hasFailed) continue;
      pending += textOfLines(block);
      if (pending.length < parseAt) continue;
      pending = await this.#write(pending, false);
      parseAt = Math.min(2 * pending.length, MAX_RECORD_BYTES);
      if (pending.length > MAX_RECORD_BYTES) await this.#write(pending, true);
      await this.#context.spool.compactIfShort();
    }
    if (!this.hasFailed) await this.#write(pending, true);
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
    spool.begin(normalizedReader(scan.columns, longest), extent.constants ?? []);
    spool.write(output);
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
      const refused = await refusedCells(column, values, this.#source, this.#context.session);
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
    cells,
  };
}
