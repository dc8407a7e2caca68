import type { Column } from './column.ts';
import type { Pinned } from './object.ts';

/** A column of an Iceberg or Delta table, or a part of one, and how to find it in a file whose names may be old. */
export interface MappedField extends Column {
  /** Finds it in a file that has field ids. */
  readonly id?: number;
  /** Its names in any other file. Without them such a file is refused. */
  readonly storedAs?: readonly string[];
  /** Its value in files that lack it, as text that casts to its type. By default NULL. */
  readonly initial?: string;
  /** A struct's members, a list's element, or a map's key and value. */
  readonly children?: readonly MappedField[];
}

/** What a table's metadata lays over one Parquet file. It is part of the id of each task that reads the file. */
export interface Overlay {
  /** By field id, the values of columns that the file may lack, as text. They come before a field's `initial`. */
  readonly values?: Readonly<Record<number, string | null>>;
  readonly deletes?: readonly Deletes[];
  /** When it was written, which tells it from the file that a table since dropped had at its path. */
  readonly written?: number;
}

/** Rows of a file that are no longer in the table. */
export type Deletes =
  | DeletionVector
  /** A Parquet file of `file_path` and `pos`, in which this file is called `spelled`. */
  | { readonly kind: 'positions'; readonly file: Pinned; readonly spelled: string }
  /** A Parquet file of values. A row is deleted if it equals one of them in these fields, NULLs included. */
  | { readonly kind: 'equality'; readonly file: Pinned; readonly fields: readonly MappedField[] };

/** A bitmap of row numbers, in Base64 or in part of a file. */
export interface DeletionVector {
  readonly kind: 'vector';
  readonly at: { readonly inline: string } | { readonly path: string; readonly offset: number; readonly bytes: number };
  /** How many rows it marks. */
  readonly count: number;
}
