import type { ReadContext } from '../../formats/format.ts';
import type { TableSpec } from '../../model/job.ts';
import type { Pinned } from '../../model/object.ts';
import type { MappedField, Overlay } from '../../model/overlay.ts';
import type { Settings } from '../../model/scan.ts';
import type { Estimates } from '../../model/table.ts';
import type { Wanted } from '../../model/wanted.ts';

/** Knows which files hold the rows of one kind of table. */
export interface TableProvider {
  /** Undefined if the folder turns out not to be of this kind. */
  pin(request: PinRequest, context: ReadContext): Promise<Snapshot | undefined>;
}

export interface PinRequest {
  readonly name: string;
  readonly spec: TableSpec;
  /** Files that can hold none of these rows may be left out. `prune` tells which, of files or of groups of them. */
  readonly wanted: Wanted;
  /** Where the provider's marker shows a table to be, with a trailing slash. */
  readonly folder: string;
  /** Of the table's path. A table with a log is recognised before that is listed, so its listing is empty. */
  readonly listing: Listing;
}

/** One version of a table, as plain data that never changes. Only `files` may be large. */
export interface Snapshot {
  readonly files: readonly DataFile[];
  readonly schema?: Schema;
  /** What the table's metadata says of keys that the job may set otherwise. */
  readonly defaults?: Partial<TableSpec>;
  /** Which of its versions this is, for a table that has a log. */
  readonly id?: string;
}

/** Its `version` is empty if it never changes. */
export interface DataFile extends Pinned {
  readonly partition?: Partition;
  /** By lower-case column name, as text that casts to the column's type. Only columns in `wanted` are worth their room. */
  readonly bounds?: Readonly<Record<string, { readonly min?: string; readonly max?: string }>>;
  /** With it, the file is read by the schema's field ids and stored names. */
  readonly overlay?: Overlay;
}

/** By column name, the value that all of a file's rows have, as text that casts to the column's type. */
export type Partition = Readonly<Record<string, string | null>>;

/** What a table's own metadata says, and so is not inferred. */
export interface Schema {
  readonly settings: Pick<Settings, 'format'> & Partial<Settings>;
  readonly columns: readonly (MappedField & Estimates)[];
  /** The columns that are in each file's `partition`, and not in its contents. */
  readonly partitionBy: readonly string[];
  /** In all the snapshot's files. Where it is known, no file is read to describe the table. */
  readonly rows?: number;
}

/** The loose files that one of a table's paths matches, and those that it passes over, by path. */
export interface Listing {
  readonly files: ReadonlyMap<string, DataFile>;
  readonly skipped: ReadonlyMap<string, 'hidden' | 'empty'>;
  /** Whether the table's path would match an object, were it there. */
  matches(path: string): boolean;
}
