import type { Checks } from './check.ts';
import type { Column } from './column.ts';
import type { Expectation, OutputSpec } from './job.ts';

/** A job's steps as plain data. A job that is one SELECT has one step. */
export interface Program {
  /** The digest of the bundle that holds the steps' functions, if they have any. A worker finds them by position. */
  readonly code?: string;
  readonly steps: readonly Step[];
  /** Those of the bundle's functions that SQL may call. */
  readonly functions?: readonly Signature[];
  /** The position of the step that gives the job's result. */
  readonly result: number;
}

export interface Signature {
  readonly name: string;
  readonly takes: readonly string[];
  readonly returns: string;
  readonly volatile: boolean;
}

export interface SqlFunctions {
  /** The digest of their bundle. */
  readonly code: string;
  readonly signatures: readonly Signature[];
}

export type Step = MapStep | ReduceStep | SqlStep;

/** A table by its name, or a step by its position. */
export type Origin = string | number;

interface NamedStep {
  /** Empty for the one step of a job that is just SQL. */
  readonly name: string;
  readonly output?: OutputSpec;
  readonly checks?: Checks;
  /** By the joined table's alias in its SQL. */
  readonly expect?: Readonly<Record<string, Expectation>>;
}

interface CodeStep extends NamedStep {
  readonly inputs: readonly Origin[];
  readonly emits: readonly Column[];
  readonly lookups: readonly { readonly name: string; readonly from: Origin; readonly key: string }[];
  readonly volatile: boolean;
}

export interface MapStep extends CodeStep {
  readonly kind: 'map';
  readonly reads?: readonly string[];
}

export interface ReduceStep extends CodeStep {
  readonly kind: 'reduce';
  readonly groupBy: readonly string[];
  readonly orderBy: readonly { readonly column: string; readonly descending: boolean }[];
  /** Groups, and rows that `orderBy` leaves tied, may come in any order. */
  readonly anyOrder: boolean;
  readonly hasCombiner: boolean;
  readonly hasPartitioner: boolean;
}

export interface SqlStep extends NamedStep {
  readonly kind: 'sql';
  readonly sql: string;
  /** The steps that it may read, by their names in the SQL. */
  readonly from: Readonly<Record<string, number>>;
  /** The columns that a later mapper or reducer wants as other than text. */
  readonly types: readonly Column[];
}

/** Everything that a step reads, as often as it does. A SQL step's tables are not known until it is planned. */
export function originsOf(step: Step): Origin[] {
  return step.kind === 'sql' ? Object.values(step.from) : [...step.inputs, ...step.lookups.map(({ from }) => from)];
}

/** Takes the place of a job's `steps` function once that has been called. No YAML can make one. */
export class LoadedSteps {
  constructor(readonly program: Program) {}
}

/** Likewise takes the place of a job's `functions`. */
export class LoadedFunctions {
  readonly functions: SqlFunctions;

  constructor(functions: SqlFunctions) {
    this.functions = functions;
  }
}
