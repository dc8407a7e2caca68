import type { TableInput } from '../job-input.ts';
import { declareStep } from './declare.ts';
import { withDefiningModule } from './defining-module.ts';
import type * as T from './types.ts';

type Lookups = Readonly<Record<string, T.Lookup>>;

/** A job, to be the default export of a `.ts` or `.js` job file. */
export function defineJob<
  const Tables extends Readonly<Record<string, TableInput>>,
  const Takes extends T.TakesByName = T.TakesByName,
>(job: T.JobDefinition<Tables, Takes>): T.JobDefinition {
  return withDefiningModule(job as unknown as T.JobDefinition, defineJob);
}

/**
 * A step that calls the mapper for each row.
 *
 * @example
 * map(log, { emits: { word: 'VARCHAR' } }, ({ line }, emit) => {
 *   for (const word of line.split(' ')) emit({ word });
 * });
 */
export function map<Row, const Emits extends T.Shape, L extends Lookups, State, Read extends keyof Row = never>(
  input: T.Rows<Row>,
  options: T.MapOptions<Read, Emits, L, State>,
  mapper: (row: [Read] extends [never] ? Row : Pick<Row, Read>, emit: T.Emit<Emits>, task: T.MapTask<L, State>) => void,
): T.Rows<T.RowOf<Emits>> {
  return declareStep('map', input, options, mapper);
}

/**
 * A step that shuffles its inputs, and calls the reducer for each group. The group's rows are a stream, so they need
 * not fit in memory, and can be read only once.
 *
 * @example
 * reduce(words, { groupBy: ['word'], emits: { word: 'VARCHAR', times: 'BIGINT' } }, ({ word }, rows, emit) => {
 *   let times = 0;
 *   for (const _ of rows) times++;
 *   emit({ word, times });
 * });
 */
export function reduce<Row, const Emits extends T.Shape, L extends Lookups, State, Key extends keyof Row = never>(
  inputs: T.Rows<Row> | readonly T.Rows<Row>[],
  options: T.ReduceOptions<Row, Key, Emits, L, State>,
  reducer: (key: Pick<Row, Key>, rows: Iterable<Row>, emit: T.Emit<Emits>, task: T.Task<L, State>) => void,
): T.Rows<T.RowOf<Emits>> {
  return declareStep('reduce', inputs, options, reducer);
}

/** A step that is one SELECT, over the job's tables and the steps in `from`. */
export function sql<const Types extends T.Shape = Record<never, never>>(
  query: string,
  options: T.SqlOptions<Types> = {},
): T.Rows<T.OpenRow<Types>> {
  return declareStep('sql', query, options);
}

/** For a step's `lookups`: every task gets all of these rows, to find by one column. */
export function lookup<Row, Key extends keyof Row & string>(rows: T.Rows<Row>, key: Key): T.Lookup<Row, Row[Key]> {
  return { rows, key };
}
