import { FanjoinError } from '../../errors.ts';
import { show } from '../../wording.ts';
import { printNumber } from './number-formats.ts';
import { type Sheet, TextRuns, type Workbook } from './workbook.ts';
import { type Attributes, unescapeXml, type Visitor, visitInSteps } from './xml.ts';

/** What a sheet can have. A reference beyond them would make a few bytes stand for any number of cells. */
const [MAX_ROWS, MAX_COLUMNS] = [1_048_576, 16_384];

/** A row that has a value. */
export interface SheetRow {
  /** From 1, as the spreadsheet shows it. */
  readonly number: number;
  /** With a hole for each empty one. */
  readonly cells: readonly (string | undefined)[];
}

/** A sheet's rows, some at a time, with each value as text. */
export async function* readRows(workbook: Workbook, sheet: Sheet, point = '.'): AsyncGenerator<SheetRow[]> {
  const reader = new RowReader(workbook, sheet, point);
  for await (const _ of visitInSteps(sheet.part, workbook.path, reader)) yield reader.rows.splice(0);
}

/** Whether any cell has a value or a formula. */
export async function hasData({ path }: Workbook, { part }: Sheet): Promise<boolean> {
  let found = false;
  const close: Visitor['close'] = (name, text) => {
    found ||= text !== '' && (name === 'v' || name === 't' || name === 'f');
  };
  for await (const _ of visitInSteps(part, path, { close })) if (found) break;
  return found;
}

class RowReader implements Visitor {
  readonly rows: SheetRow[] = [];
  readonly #workbook: Workbook;
  readonly #sheet: Sheet;
  readonly #point: string;
  readonly #inline = new TextRuns();
  #isInData = false;
  #number = 0;
  #cells: string[] = [];
  #column = -1;
  #cell: Attributes = {};
  #stored: string | undefined;
  #hasFormula = false;

  constructor(workbook: Workbook, sheet: Sheet, point: string) {
    this.#workbook = workbook;
    this.#sheet = sheet;
    this.#point = point;
  }

  open(name: string, attributes: () => Attributes): void {
    if (!this.#isInData) this.#isInData = name === 'sheetData';
    else if (name === 'c') this.#openCell(attributes());
    else if (name === 'row') this.#openRow(attributes());
    else this.#inline.open(name);
  }

  close(name: string, text: string): void {
    if (!this.#isInData) return;
    if (name === 'v') this.#stored = text;
    else if (name === 'c') {
      const value = this.#value();
      if (value) this.#cells[this.#column] = value;
    } else if (name === 'row') {
      if (this.#cells.length > 0) this.rows.push({ number: this.#number, cells: this.#cells });
    } else if (name === 'f') this.#hasFormula = true;
    else if (name === 'sheetData') this.#isInData = false;
    else this.#inline.close(name, text);
  }

  #openRow({ r: reference }: Attributes): void {
    const number = reference === undefined ? this.#number + 1 : Number(reference);
    if (!(number > this.#number && number <= MAX_ROWS)) throw this.#failure(`the next row has the number ${number}`);
    this.#number = number;
    this.#cells = [];
    this.#column = -1;
  }

  #openCell(cell: Attributes): void {
    this.#cell = cell;
    this.#column = cell.r === undefined ? this.#column + 1 : columnOf(cell.r);
    this.#stored = undefined;
    this.#hasFormula = false;
    if (this.#column < 0 || this.#column >= MAX_COLUMNS) throw this.#failure('no sheet has such a column');
  }

  #value(): string {
    const { strings, styles, calendar, isUncalculated } = this.#workbook;
    const { t: type = 'n', s: style = 0 } = this.#cell;
    if (type === 'inlineStr') return this.#inline.take() || unescapeXml(this.#stored);
    const stored = this.#stored ?? '';
    const isPlaceholder =
      stored === '' ? type !== 'str' || this.#stored === undefined : isUncalculated && stored === '0';
    if (this.#hasFormula && isPlaceholder) {
      throw this.#failure('its formula has not been calculated.\nOpen the workbook in a spreadsheet, and save it');
    }
    if (stored === '') return '';
    if (type === 'n') return printNumber(stored.trim(), styles[Number(style)] ?? 'number', calendar, this.#point);
    if (type === 'b') return String(stored === '1' || stored === 'true');
    const text = type === 's' ? strings[Number(stored)] : unescapeXml(stored);
    if (text === undefined) throw this.#failure('its text is missing from the workbook');
    const isDay = type === 'd' && styles[Number(style)] === 'date';
    return isDay ? text.replace(/T00:00:00(\.0+)?Z?$/, '') : text;
  }

  #failure(reason: string): FanjoinError {
    const place = this.#cell.r ? `cell ${this.#cell.r}` : `row ${this.#number}`;
    return new FanjoinError('data', `${this.#workbook.path}, sheet ${show(this.#sheet.name)}, ${place}: ${reason}.`);
  }
}

/** 0 for `A1`, and 26 for `AA1`. */
function columnOf(reference: string): number {
  let column = 0;
  for (let at = 0; reference.charCodeAt(at) >= 65; at++) column = column * 26 + (reference.charCodeAt(at) & 31);
  return column - 1;
}
