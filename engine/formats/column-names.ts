import type { ColumnName } from '../model/scan-report.ts';

/** Header names match whatever their case, and whether their words are joined by spaces or underscores. */
export function columnKey(name: string): string {
  return name.trim().toLowerCase().replace(/\s+/g, '_');
}

/** Names a header's blank and repeated cells as DuckDB does. */
export function columnNames(header: readonly string[]): ColumnName[] {
  const taken = new Set<string>();
  return header.map((cell, index) => {
    const name = unusedName(cell || `column${index}`, (candidate) => taken.has(columnKey(candidate)));
    taken.add(columnKey(name));
    return { name, key: columnKey(name) };
  });
}

export function unusedName(wanted: string, isTaken: (name: string) => boolean): string {
  let name = wanted;
  for (let suffix = 1; isTaken(name); suffix++) name = `${wanted}_${suffix}`;
  return name;
}
