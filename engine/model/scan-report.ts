import type { Evidence } from './evidence.ts';
import type { Scan } from './scan.ts';

/** What a task found in a scan. Of a range of text, nothing but the boundary counts until its start is proven. */
export type ScanReport = Readonly<Findings>;

export interface Reading {
  readonly scan: Scan;
  readonly report: ScanReport;
}

export interface Findings {
  rows: number;
  /** If false the task's output or error is void, and unless it has `declined`, `learn` will change the table or throw. */
  usable: boolean;
  /** The scan is `uncut` and needs tidying. */
  declined?: boolean;
  /** Each different header or schema, with a file that has it. */
  schemas: { readonly path: string; readonly fields: readonly StoredColumn[] }[];
  /** By field key, from the values that had to be looked at one by one. */
  evidence: [key: string, evidence: Evidence][];
  badRows: BadRow[];
  /** For each extent that has any. */
  skipped: (Skipped & { readonly path: string })[];
  boundary?: Boundary;
  /** Why a file cannot be read at all. */
  failure?: string;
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

export function noFindings(): Findings {
  return { rows: 0, usable: true, schemas: [], evidence: [], badRows: [], skipped: [] };
}

export function noteFields({ schemas }: Findings, path: string, fields: readonly StoredColumn[]): void {
  const text = JSON.stringify(fields);
  if (fields.length > 0 && !schemas.some((known) => JSON.stringify(known.fields) === text))
    schemas.push({ path, fields });
}

export interface ColumnName {
  readonly name: string;
  /** What matches it with the same field of other files. */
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
