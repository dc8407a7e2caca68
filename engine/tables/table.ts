import type { Evidence } from '../model/evidence.ts';
import type { Extent, ScanColumn, Settings } from '../model/scan.ts';
import type { Estimates, TableSummary } from '../model/table.ts';

/** All that has been guessed or learnt about reading a table. It stays small: the files are in its `Snapshot`. */
export interface Table extends TableSummary {
  /** Of its files, as stored. */
  readonly bytes: number;
  /** For messages: its one file, or else its name. */
  readonly place: string;
  readonly settings: Settings;
  readonly profiles: readonly ColumnProfile[];
  /** The files were seen not to split, although their names do not say so. */
  readonly indivisible: boolean;
  /** By path, the boundaries that mappers guessed wrongly. */
  readonly quoted: Readonly<Record<string, Extent['quoted']>>;
}

export interface ColumnProfile extends ScanColumn, Estimates {
  /** Its values come from `key=value` folders. */
  readonly inPath?: boolean;
  /** The job or the table's metadata says so, and a file's own column of this name is ignored. */
  readonly onlyInPath?: boolean;
  /** The type of the values that folders of its name have. */
  readonly folderType?: string;
  /** Some files have the column and some do not, so the folder's value stands in wherever a row has none. */
  readonly partlyInPath?: boolean;
  readonly declared?: string;
  /** The type that holds each of those that the files give it. */
  readonly stored?: string;
  readonly evidence: Evidence;
}
