import { createWriteStream } from 'node:fs';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { ZipFile } from 'yazl';
import type { Session } from '../../duckdb/session.ts';
import { literal } from '../../duckdb/sql-text.ts';
import { FanjoinError } from '../../errors.ts';
import type { Column } from '../../model/column.ts';
import { formatCount } from '../../units.ts';
import { checkRowCount, SHEET } from '../layout.ts';
import { cellSql, styleOf, textCellSql } from './cells.ts';
import { DECLARATION, FIXED_PARTS, SPREADSHEET } from './fixed-parts.ts';

const WIDTH = { sampledRows: 1000, least: 8, most: 60, margin: 2 };

/** Writes a query's rows as a workbook of one sheet under a header, and returns how many they are. */
export async function writeWorkbook(
  session: Session,
  query: string,
  columns: readonly Column[],
  file: string,
): Promise<number> {
  const names = columns.map((_, position) => `c${position}`);
  const rows = await session.run(
    `CREATE OR REPLACE TEMP TABLE __sheet AS FROM (${query}) AS result(${names.join(', ')}) LIMIT ${SHEET.rows + 1}`,
  );
  checkRowCount({ format: 'xlsx' }, rows);
  await refuseLongText(session, columns);

  const zip = new ZipFile();
  // The same rows give the same bytes.
  const options = { mtime: new Date(2000, 0), forceDosTimestamp: true };
  for (const [name, xml] of Object.entries(FIXED_PARTS)) zip.addBuffer(Buffer.from(DECLARATION + xml), name, options);
  const sheet = Readable.from(sheetXml(session, columns, rows), { objectMode: false });
  const archive = zip.outputStream as Readable;
  zip.addReadStream(
    sheet.on('error', (error) => archive.destroy(error)),
    'xl/worksheets/sheet1.xml',
    options,
  );
  zip.end();
  await pipeline(archive, createWriteStream(file));
  return rows;
}

/** A character beyond the first 65,536 counts twice. */
async function refuseLongText(session: Session, columns: readonly Column[]): Promise<void> {
  const isLong = (text: string): string =>
    `bool_or(CASE WHEN strlen(${text}) > ${SHEET.characters}
      THEN length(regexp_replace(${text}, '[\\x{10000}-\\x{10FFFF}]', '..', 'g')) > ${SHEET.characters} END)`;
  const [row] = await session.all<{ long: (boolean | null)[] }>(
    `SELECT [${columns.map((_, at) => isLong(`c${at}::VARCHAR`)).join(', ')}] AS long FROM __sheet`,
  );
  const column = columns.find((_, at) => row?.long[at]);
  if (!column) return;
  const limit = `${formatCount(SHEET.characters)} characters that a cell holds`;
  throw new FanjoinError(
    'data',
    `The column ${column.name} has a value of more than the ${limit}. Shorten it, or write .csv.`,
  );
}

async function* sheetXml(session: Session, columns: readonly Column[], rows: number): AsyncIterable<string> {
  const widths = (await widthsOf(session, columns)).map(
    (width, at) => `<col min="${at + 1}" max="${at + 1}" width="${width}" customWidth="1"/>`,
  );
  const frozenHeader = '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>';
  yield `${DECLARATION}<worksheet ${SPREADSHEET}><dimension ref="A1:${lettersOf(columns.length - 1)}${rows + 1}"/>`;
  yield `<sheetViews><sheetView workbookViewId="0">${frozenHeader}</sheetView></sheetViews>`;
  yield `<cols>${widths.join('')}</cols><sheetData>`;
  const row = (cells: readonly string[]): string =>
    `SELECT concat('<row r="', line, '">', ${cells.join(', ')}, '</row>')`;
  const place = (at: number): string => `'${lettersOf(at)}' || line`;
  const header = columns.map(({ name }, at) => textCellSql(literal(name), place(at), styleOf('header')));
  const body = columns.map(({ type }, at) => cellSql(`c${at}`, type, place(at)));
  const queries = [
    `${row(header)} FROM (SELECT '1' AS line)`,
    `${row(body)} FROM (SELECT *, (row_number() OVER () + 1)::VARCHAR AS line FROM __sheet)`,
  ];
  for (const query of queries) {
    for await (const chunk of await session.stream(query)) yield chunk.getColumnValues(0).join('');
  }
  yield '</sheetData></worksheet>';
}

/** A number or a date that is wider than its column shows as ###. */
async function widthsOf(session: Session, columns: readonly Column[]): Promise<number[]> {
  const longest = columns.map((_, at) => `max(length(c${at}::VARCHAR))::INTEGER`);
  const [row] = await session.all<{ lengths: (number | null)[] }>(
    `SELECT [${longest.join(', ')}] AS lengths FROM (FROM __sheet LIMIT ${WIDTH.sampledRows})`,
  );
  return columns.map(({ name }, at) =>
    Math.min(WIDTH.most, Math.max(WIDTH.least, name.length, row?.lengths[at] ?? 0) + WIDTH.margin),
  );
}

/** A, B … Z, AA, AB and so on. */
function lettersOf(position: number): string {
  const last = String.fromCharCode('A'.charCodeAt(0) + (position % 26));
  return position < 26 ? last : lettersOf(Math.floor(position / 26) - 1) + last;
}
