import type { Evidence } from './evidence.ts';
import type { Scan } from './scan.ts';

/** What a task found in a scan. Of a range of text, nothing but the boundary counts until its start is proven. */
export interface ScanReport {
  readonly rows: number;
  /** If false the task's output or error is void, and unless it has `declined`, `learn` will change the table or throw. */
  readonly usable: boolean;
  /** The scan is `uncut` and needs normalizing. */
  readonly declined?: boolean;
  /** Each different header or schema, with a file that has it. */
  readonly schemas: readonly { readonly path: string; readonly columns: readonly StoredColumn[] }[];
  /** By column key, from the values that had to be looked at one by one. */
  readonly evidence: readonly (readonly [key: string, evidence: Evidence])[];
  readonly badRows: readonly BadRow[];
  /** For each extent that has any. */
  readonly skipped: readonly (Skipped & { readonly path: string })[];
  readonly boundary?: Boundary;
  /** Why a file cannot be read at all. */
  readonly failure?: string;
}

export interface Reading {
  readonly scan: Scan;
  readonly report: ScanReport;
}

export interface StoredColumn extends ColumnName {
  /** Set if the file has types of its own. */
  readonly type?: string;
  /** One record has both this key and the same in another case, so the two are different columns. */
  readonly exact?: boolean;
}

/** What a file has besides its header, its rows and blank lines. */
export interface Skipped {
  /** Titles, comments, footers and repeated headers. */
  readonly lines: number;
  readonly emptyRows: number;
}

export interface Boundary {
  /** What the task took the state of its first line to be. */
  readonly startsQuoted: boolean;
  /** The state after its last line, had it started outside quotes and inside them. */
  readonly endsQuoted: readonly [boolean, boolean];
  readonly lines: number;
}

export interface RowFault extends Fault {
  /** Set if one value is to blame. */
  readonly column?: string;
  readonly value?: string;
}

export interface BadRow extends RowFault {
  readonly path: string;
  /** From 1 at the start of the range, if the report has a boundary, and otherwise of the file. */
  readonly line: number;
  readonly row?: string;
}

export interface ColumnName {
  readonly name: string;
  /** What matches it with the same column of other files. */
  readonly key: string;
}

export interface Fault {
  readonly reason: string;
  readonly hint?: string;
  /** It may hide other rows, so it cannot be set aside. */
  readonly fatal?: boolean;
  /** The hint names a cause that makes it more than a stray row, so setting it aside is not advised. */
  readonly systematic?: boolean;
}
