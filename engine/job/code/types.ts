import type { Origin } from '../../model/step.ts';
import type { JobInput, TableInput } from '../job-input.ts';

/** The types of the columns that a mapper or reducer emits. */
export type ColumnType =
  | 'VARCHAR'
  | 'BOOLEAN'
  | 'INTEGER'
  | 'BIGINT'
  | 'HUGEINT'
  | 'DOUBLE'
  | `DECIMAL(${number},${string})`
  | 'DATE'
  | 'TIMESTAMP';

/** Column names and their types, in order. */
export type Shape = Readonly<Record<string, ColumnType>>;

type NumberType = `${'' | 'U'}${'TINYINT' | 'SMALLINT'}` | `INT${'' | 'EGER' | 1 | 2 | 4}` | FloatType;
type FloatType = `FLOAT${'' | 4 | 8}` | 'REAL' | 'DOUBLE' | 'DOUBLE PRECISION';
type BigIntType = `${'' | 'U'}${'BIGINT' | 'HUGEINT'}` | 'UINTEGER' | 'INT8' | 'INT64' | 'LONG';

/** What code sees for an SQL type. Whatever JavaScript cannot hold exactly, such as a DECIMAL, is text. */
export type Value<Type extends string> =
  Uppercase<Type> extends NumberType
    ? number
    : Uppercase<Type> extends BigIntType
      ? bigint
      : Uppercase<Type> extends 'BOOLEAN' | 'BOOL'
        ? boolean
        : string;

/** What `emit` takes as well, as long as nothing is lost. */
type AlsoAccepted<Type> = Type extends 'BIGINT' | 'HUGEINT' | `DECIMAL${string}`
  ? number | bigint
  : Type extends 'TIMESTAMP'
    ? Date
    : never;

export type RowOf<Types> = { -readonly [Name in keyof Types]: Value<Types[Name] & string> | null };

/** A row whose column names only the data knows. */
type TextRow = Record<string, string | null>;

type TableRow<Table> = Table extends { format: 'lines' }
  ? { line: string }
  : Table extends { columns: readonly (infer Name extends string)[] }
    ? RowOf<Record<Exclude<Name, keyof TypesOf<Table>>, 'VARCHAR'> & TypesOf<Table>>
    : OpenRow<TypesOf<Table>>;

type TypesOf<Table> = Table extends { types: infer Types } ? Types : unknown;

export type OpenRow<Types> = RowOf<Types> & TextRow;

/** Stands for a table, or for the result of a step. */
export interface Rows<Row = unknown> {
  readonly origin: Origin;
  /** Never set: it tells the editor what the rows hold. */
  readonly rowType?: Row;
}

export type Emit<Emits> = (row: { [Name in keyof Emits]: RowOf<Emits>[Name] | AlsoAccepted<Emits[Name]> }) => void;

/** A small table to be held in memory, by one of its columns. */
export interface Lookup<Row = unknown, Key = unknown> {
  readonly rows: Rows<Row>;
  readonly key: string;
  /** Never set: it tells the editor what `get` takes. */
  readonly keyType?: Key;
}

export interface LookupTable<Row, Key> {
  /** Every row with this key. As in SQL, null matches nothing. */
  get(key: Key): readonly Readonly<Row>[];
}

/** What a mapper or reducer has at hand. */
export interface Task<Lookups = unknown, State = unknown> {
  readonly params: NonNullable<JobInput['params']>;
  readonly lookups: {
    readonly [Name in keyof Lookups]: Lookups[Name] extends Lookup<infer Row, infer Key>
      ? LookupTable<Row, Key | null>
      : never;
  };
  /** What `setup` returned. */
  readonly state: State;
  /** Adds to a counter in the receipt. */
  count(name: string, by?: number): void;
}

export interface MapTask<Lookups = unknown, State = unknown> extends Task<Lookups, State> {
  /** The file that holds the current row. Null when the rows come from a step. */
  readonly filename: string | null;
}

export interface StepOptions {
  /** What plans, progress and errors call the step. */
  readonly name?: string;
  /** Publishes this step's result too. */
  readonly output?: JobInput['output'];
  /** What must hold of its rows for anything to be published. */
  readonly checks?: JobInput['checks'];
}

export interface CodeOptions<Emits, Lookups, State> extends StepOptions {
  readonly emits: Emits;
  readonly lookups?: Lookups;
  /** Runs once per task, before the first row. */
  setup?(task: Omit<Task<Lookups>, 'state'>): State | Promise<State>;
  /** Runs once per task, after the last row. */
  cleanup?(emit: Emit<Emits>, task: Task<Lookups, State>): unknown;
  /** The code uses the clock, chance or the network, so no other run may reuse its tasks. */
  readonly volatile?: boolean;
}

export interface MapOptions<Read, Emits, Lookups, State> extends CodeOptions<Emits, Lookups, State> {
  /** The columns that the mapper needs. By default it gets them all. */
  readonly reads?: readonly Read[];
}

export interface ReduceOptions<Row, Key extends keyof Row, Emits, Lookups, State>
  extends CodeOptions<Emits, Lookups, State> {
  /** The group key: rows that agree on these columns reach one call of the reducer. */
  readonly groupBy: readonly Key[];
  /** The secondary sort, within each group. Nulls come last, and the other columns break ties. */
  readonly orderBy?: { readonly [Name in keyof Row]?: 'asc' | 'desc' };
  /** The reducer needs no order but that of `orderBy`, so groups and ties may come in any. This is faster. */
  readonly anyOrder?: boolean;
  /** Shrinks each task's share of a group before the shuffle, by emitting rows of the kind that it reads. */
  combine?(key: Pick<Row, Key>, rows: Iterable<Row>, emit: (row: Row) => void): unknown;
  /** Chooses a group's partition, from 0 to `partitions - 1`. By default a hash of the key does. */
  partition?(key: Pick<Row, Key>, partitions: number): number;
}

export interface SqlOptions<Types> extends StepOptions {
  /** Earlier steps, by their names in the SQL. The job's tables need no entry. */
  readonly from?: Readonly<Record<string, Rows>>;
  /** What must hold of each of its joins. */
  readonly expect?: JobInput['expect'];
  /** The result's columns that a later mapper or reducer wants as other than text. */
  readonly types?: Types;
}

export type TakesByName = Readonly<Record<string, readonly ColumnType[]>>;

/** A function that the job's SQL can call. It is not called if an argument is NULL, which gives NULL. */
export interface SqlFunction<Takes extends readonly ColumnType[] = readonly ColumnType[]> {
  /** The types that its arguments are cast to. */
  readonly takes: Takes;
  readonly returns: ColumnType;
  run(
    ...values: { -readonly [At in keyof Takes]: Value<Takes[At]> }
  ): string | number | bigint | boolean | Date | null | undefined;
  /** It uses the clock or chance, so no other run may reuse its tasks. */
  readonly volatile?: boolean;
}

/** The keys of a job file, with either `sql` or `steps`. */
export interface JobDefinition<Tables = Readonly<Record<string, TableInput>>, Takes extends TakesByName = TakesByName>
  extends Omit<JobInput, 'steps' | 'tables'> {
  readonly tables?: Tables;
  /** By the names that the SQL calls them by. */
  readonly functions?: { readonly [Name in keyof Takes]: SqlFunction<Takes[Name]> };
  /** Builds the steps from `map`, `reduce` and `sql`, and returns the one that gives the result. */
  steps?(tables: { readonly [Name in keyof Tables]: Rows<TableRow<Tables[Name]>> }): Rows;
}
