import type { Extent, Scan, ScanColumn } from '../../model/scan.ts';
import type { StoredColumn } from '../../model/scan-report.ts';
import { comparedFields } from './deletes.ts';
import type { Footer } from './footers.ts';
import { FileMapping } from './mapping.ts';

/** A scan's column, and what one file has of it. */
export interface Match extends ScanColumn {
  /** SQL over the file's columns, `f0`, `f1` and so on. */
  readonly cell: string;
  readonly stored: string;
}

export interface Matching {
  /** The file's columns. One that the scan reads has the key of the scan's column. */
  readonly columns: readonly StoredColumn[];
  readonly matches: readonly Match[];
  /** The keys of the columns to fetch. */
  readonly keys: ReadonlySet<string>;
  /** Set if the table's own metadata says which columns there are. */
  readonly mapping?: FileMapping;
}

export function matchColumns(footer: Footer, extent: Extent, scan: Scan): Matching {
  const isMapped = extent.overlay !== undefined || scan.columns.some(({ field }) => field);
  return isMapped ? matchByMapping(footer, extent, scan) : matchByKey(footer, scan);
}

function matchByKey({ columns: own }: Footer, { columns }: Scan): Matching {
  const positions = new Map(own.map(({ key }, index) => [key, index]));
  const matches = columns.map((column): Match => {
    const index = positions.get(column.key) ?? -1;
    return { ...column, cell: index < 0 ? 'NULL' : `f${index}`, stored: own[index]?.type ?? '"NULL"' };
  });
  return { columns: own, matches, keys: new Set(columns.map(({ key }) => key)) };
}

function matchByMapping(footer: Footer, { path, overlay }: Extent, { columns }: Scan): Matching {
  const mapping = new FileMapping(footer, path, overlay);
  const keyAt = new Map<number, string>();
  for (const field of comparedFields(overlay?.deletes ?? [])) keyAt.set(mapping.positionOf(field), `/${field.id}`);
  const matches = columns.map((column): Match => {
    const { name, key, rule, field = { name, type: rule.type, storedAs: [name] } } = column;
    const position = mapping.positionOf(field);
    keyAt.set(position, key);
    // With no overlay nothing vouches for the file's types, so each value is checked as for any declared type.
    const stored = mapping.columns[position]?.type;
    if (!overlay && !field.children && stored && stored !== 'BLOB') return { ...column, cell: `f${position}`, stored };
    return { ...column, cell: mapping.cellOf(field), stored: field.type };
  });
  const own = mapping.columns.map(({ name, type }, index) => ({ name, type, key: keyAt.get(index) ?? '/' }));
  return { columns: own, matches, keys: new Set(keyAt.values()), mapping };
}
