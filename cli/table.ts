import type { Column } from '../engine/model/column.ts';
import { clip, printable } from './terminal.ts';

const NUMERIC = /^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL)[^[]*$/;
const NARROWEST = 12;
const GAP = '  ';

export function textColumns(...names: readonly string[]): Column[] {
  return names.map((name) => ({ name, type: 'VARCHAR' }));
}

/** Rows in aligned columns. The widest columns are clipped until the table fits. */
export function formatTable(
  columns: readonly Column[],
  rows: readonly (readonly (string | null)[])[],
  room: number,
): string {
  const cells = [columns.map(({ name }) => name), ...rows].map((row) => row.map((cell) => printable(cell ?? 'NULL')));
  const natural = columns.map((_, position) => Math.max(...cells.map((row) => [...(row[position] ?? '')].length)));
  const total = (limit: number): number =>
    natural.reduce((width, column) => width + Math.min(column, limit) + GAP.length, 0);
  let limit = Math.min(room, Math.max(...natural));
  while (limit > NARROWEST && total(limit) > room) limit--;

  // A clipped number would read as another number.
  const isNumeric = columns.map(({ type }) => NUMERIC.test(type));
  const widths = natural.map((width, position) => (isNumeric[position] ? width : Math.min(width, limit)));
  const fit = (cell: string, width: number, position: number): string =>
    isNumeric[position] ? cell.padStart(width) : clip(cell, width).padEnd(width);
  const line = (row: readonly string[]): string =>
    widths
      .map((width, position) => fit(row[position] ?? '', width, position))
      .join(GAP)
      .trimEnd();
  const [header = [], ...body] = cells;
  return [line(header), line(widths.map((width) => '─'.repeat(width))), ...body.map(line)].join('\n');
}
