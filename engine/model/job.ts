import type { Checks } from './check.ts';
import type { Program } from './step.ts';

/** The most tasks that one Distributed Map runs at once. */
export const MAX_CONCURRENCY = 10_000;

/** A checked job: plain data, with absolute paths and sizes in bytes. */
export interface Job extends Program {
  readonly tables: Readonly<Record<string, TableSpec>>;
  readonly output?: OutputSpec;
  readonly params: Readonly<Record<string, ParamValue>>;
  readonly strategy?: Strategy;
  readonly splitSize?: number;
  readonly partitions?: number;
  readonly concurrency?: number;
  /** Bytes of memory for one local task. On AWS the function's size decides. */
  readonly memory?: number;
  readonly maxCost?: number;
  /** Of the result. */
  readonly checks?: Checks;
  /** By the joined table's alias, in whichever step that is. */
  readonly expect?: Readonly<Record<string, Expectation>>;
}

/** Everything that a job publishes: its steps' outputs in order, then its own. */
export function outputsOf({ steps, output }: Job): OutputSpec[] {
  const ofSteps = steps.flatMap((step) => step.output ?? []);
  return output ? [...ofSteps, output] : ofSteps;
}

export type Strategy = 'auto' | 'broadcast' | 'shuffle';

export type ParamValue = string | number | boolean | null;

/** Both are set, or neither. */
export interface CatalogName {
  /** `glue`, or the URL of an Iceberg REST catalog. */
  readonly catalog?: string;
  /** `database.name`. */
  readonly table?: string;
}

/** An output or a table, by its name in a catalog or else by its path. */
export interface Address extends CatalogName {
  readonly path?: string;
}

export function describeAddress({ path = '', table }: Address): string {
  return table ?? path;
}

/** What the user said about a table. Whatever is left out is inferred. */
export interface TableSpec extends CatalogName {
  /** Files, folders and globs. A table in a catalog has none. */
  readonly path: readonly string[];
  /** An earlier snapshot of an Iceberg or Delta table, by its id or number. */
  readonly version?: string;
  /** The same by a time, in ISO 8601. */
  readonly asOf?: string;
  /** The name of a file format, or of a kind of table. */
  readonly format?: string;
  readonly columns?: readonly string[];
  /** As the user typed them: not yet known to be types, so not yet safe in SQL. */
  readonly types?: Readonly<Record<string, string>>;
  readonly header?: boolean;
  readonly delimiter?: string;
  readonly quote?: string;
  readonly escape?: string;
  readonly nulls?: readonly string[];
  readonly encoding?: string;
  readonly dateFormat?: string;
  readonly timestampFormat?: string;
  readonly decimalSeparator?: '.' | ',';
  readonly skipRows?: number;
  readonly skipFooter?: number;
  /** Of a workbook. Needed only if several have data. */
  readonly sheet?: string;
  readonly comment?: string;
  readonly keepEmptyRows?: boolean;
  readonly padShortRows?: boolean;
  readonly maxBadRows?: number;
}

export const OUTPUT_FORMATS = ['csv', 'tsv', 'jsonl', 'json', 'parquet', 'xlsx'] as const;

export type OutputFormat = (typeof OUTPUT_FORMATS)[number];

export const OUTPUT_MODES = ['overwrite', 'overwrite-partitions', 'append', 'upsert'] as const;

export type OutputMode = (typeof OUTPUT_MODES)[number];

export interface OutputSpec extends CatalogName {
  /**
   * `$name` is a param, here and in `where`, until a run fills them in. With a catalog it says where to create the
   * table, and may be empty.
   */
  readonly path: string;
  readonly format?: OutputFormat | 'iceberg';
  readonly partitionBy?: readonly string[];
  /** Without it a run overwrites, unless that would remove partitions that a run with other params wrote. */
  readonly mode?: OutputMode;
  /** A condition on the partition columns, which limits what `overwrite` replaces. */
  readonly where?: string;
  /** The columns by which `upsert` finds the rows to replace. */
  readonly key?: readonly string[];
  /** A BOOLEAN column of the result, which is not stored. Where it is true, `upsert` deletes the key. */
  readonly deleteIf?: string;
}

export interface Expectation {
  readonly relationship?: 'one-to-one' | 'many-to-one' | 'one-to-many';
  /** Left rows with no match, as a count or a percentage. */
  readonly maxUnmatched?: number | `${number}%`;
}
