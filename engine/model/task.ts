import type { Column } from './column.ts';
import type { OutputFormat } from './job.ts';
import type { Piece } from './piece.ts';
import type { Scan } from './scan.ts';
import type { Work } from './stage.ts';

export interface Task {
  /** The digest of its spec. */
  readonly id: string;
  readonly spec: TaskSpec;
}

/** Everything that decides what a task writes, and nothing else. */
export interface TaskSpec {
  readonly build: string;
  /** Set for work that no other run or task may reuse. */
  readonly salt?: string;
  readonly inputs: readonly TaskInput[];
  readonly work: Work;
  /** What the work returns. Empty when that depends on the data. */
  readonly columns: readonly Column[];
  readonly output: TaskOutput;
}

export type TaskInput = TableInput | ShuffleInput;

interface NamedInput {
  readonly name: string;
  /** The task's own split or partition, not a copy that other tasks get too. */
  readonly own: boolean;
}

export interface TableInput extends NamedInput {
  readonly table: string;
  readonly scan: Scan;
}

/** Pieces of an earlier stage's output. With none, it also stands for a table of which this task gets nothing. */
export interface ShuffleInput extends NamedInput {
  readonly columns: readonly Column[];
  readonly pieces: readonly Piece[];
}

export type TaskOutput =
  /** `bucketsPerFile` is how many buckets share a file. Without it the rows have no buckets. */
  | { readonly kind: 'shuffle'; readonly bucketsPerFile?: number; readonly keepsOrder?: boolean }
  | { readonly kind: 'parts'; readonly layout: PartLayout };

export function tableInputs(spec: TaskSpec): TableInput[] {
  return spec.inputs.filter((input) => 'scan' in input);
}

export function shuffleInputs(spec: TaskSpec): ShuffleInput[] {
  return spec.inputs.filter((input) => 'pieces' in input);
}

/** How final tasks write their rows. It holds no path, so that their work can be reused for another output. */
export interface PartLayout {
  readonly format: OutputFormat;
  readonly gzip: boolean;
  /** The output is one object, so each part is a stretch of it and not a file in its own right. */
  readonly single: boolean;
  readonly partitionBy: readonly string[];
  /** Parts cannot be joined, so one task must write the whole result. */
  readonly oneTask: boolean;
  /** The job promises no order of rows. */
  readonly anyOrder?: boolean;
  /** For an Iceberg table: its field ids, types and partition spec, as JSON. */
  readonly table?: string;
}
