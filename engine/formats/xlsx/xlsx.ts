import { FanjoinError } from '../../errors.ts';
import type { Pinned } from '../../model/object.ts';
import type { Settings } from '../../model/scan.ts';
import type { Store } from '../../store/store.ts';
import { suggest } from '../../suggest.ts';
import { KB } from '../../units.ts';
import { show } from '../../wording.ts';
import { checkExpansion } from '../compression/limits.ts';
import { delimitedText } from '../csv/csv.ts';
import { sniff } from '../csv/sniff.ts';
import { MAGIC_BYTES, refuseForeign } from '../foreign.ts';
import { ByteStream } from '../text/byte-stream.ts';
import { textFormat } from '../text/load.ts';
import { hasData, readRows, type SheetRow } from './sheet.ts';
import { openWorkbook, type Sheet, type Workbook } from './workbook.ts';

const DIALECT = { delimiter: ',', quote: '"', escape: undefined, encoding: 'utf-8' };
/** These rows show which columns the table lies in. */
const FIRST_ROWS = 1000;
/** What a CSV reader would take for a delimiter, for padding, or for the start of a comment. */
const NEEDS_QUOTES = /[",\r\n]|^[\s#]|\s$/;
const CHUNK_CHARACTERS = 256 * KB;

/** A sheet is read as the CSV that a spreadsheet would save of its values, so the same rules find titles and types. */
export const xlsx = textFormat({
  ...delimitedText,
  sniff: (head, settings, path) => sniff(head, { ...settings, ...DIALECT }, path),
  async *unpack(raw, object, settings, store) {
    refuseForeign(await raw.peek(MAGIC_BYTES), raw.path);
    await raw.close();
    yield new ByteStream(object.path, asCsv(object, settings, store));
  },
});

async function* asCsv(object: Pinned, settings: Settings, store: Store): AsyncGenerator<Buffer> {
  const workbook = await openWorkbook(object, store);
  const sheet = await chooseSheet(workbook, settings);
  if (!sheet) return;
  let printer: RowPrinter | undefined;
  const waiting: SheetRow[] = [];
  for await (const rows of readRows(workbook, sheet, settings.decimalSeparator)) {
    for (const row of rows) waiting.push(row);
    if (!printer && waiting.length < FIRST_ROWS) continue;
    printer ??= new RowPrinter(waiting, object);
    yield* printer.print(waiting.splice(0));
  }
  yield* (printer ?? new RowPrinter(waiting, object)).print(waiting);
}

async function chooseSheet(workbook: Workbook, { table, sheet: wanted }: Settings): Promise<Sheet | undefined> {
  const { path, sheets } = workbook;
  if (wanted !== undefined) {
    const named = sheets.find(({ name }) => name.toLowerCase() === wanted.toLowerCase());
    if (named) return named;
    const names = sheets.map(({ name }) => name);
    throw new FanjoinError(
      'data',
      `${path} has no sheet ${show(wanted)}, which tables.${table}.sheet names. ${suggest(wanted, names)}`,
    );
  }
  if (sheets.length < 2) return sheets[0];
  const filled: Sheet[] = [];
  for (const sheet of sheets) if (await hasData(workbook, sheet)) filled.push(sheet);
  const visible = filled.filter(({ isHidden }) => !isHidden);
  const candidates = visible.length > 0 ? visible : filled;
  if (candidates.length < 2) return candidates[0];
  const names = candidates.map(({ name }) => show(name)).join(', ');
  throw new FanjoinError('data', `${path} has data in several sheets: ${names}.\nSet tables.${table}.sheet.`);
}

/** Prints rows at one width, without the empty columns on their left, and with a line for each empty row above them. */
class RowPrinter {
  readonly #object: Pinned;
  readonly #start: number;
  readonly #end: number;
  #printed = 0;
  #bytes = 0;

  constructor(first: readonly SheetRow[], object: Pinned) {
    this.#object = object;
    this.#start = first.reduce((least, { cells }) => Math.min(least, cells.findIndex(Boolean)), Infinity);
    this.#end = first.reduce((most, { cells }) => Math.max(most, cells.length), 0);
  }

  *print(rows: readonly SheetRow[]): Generator<Buffer> {
    let text = '';
    for (const row of rows) {
      while (++this.#printed <= row.number) {
        text += this.#line(this.#printed === row.number ? row : { number: this.#printed, cells: [] });
        if (text.length < CHUNK_CHARACTERS) continue;
        yield this.#counted(text);
        text = '';
      }
      this.#printed = row.number;
    }
    yield this.#counted(text);
  }

  #line({ number, cells }: SheetRow): string {
    if (this.#start > 0 && cells.slice(0, this.#start).some(Boolean)) {
      throw new FanjoinError('data', `${this.#object.path}, row ${number}: it has a value to the left of the table.`);
    }
    let line = '';
    for (let at = this.#start; at < Math.max(this.#end, cells.length); at++) {
      const cell = cells[at] ?? '';
      line += (at > this.#start ? ',' : '') + (NEEDS_QUOTES.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
    }
    return `${line}\n`;
  }

  /** Many cells may refer to one long text, so a workbook can expand further than its archive says. */
  #counted(text: string): Buffer {
    this.#bytes += text.length;
    checkExpansion(this.#object.path, this.#object.bytes, this.#bytes);
    return Buffer.from(text);
  }
}
