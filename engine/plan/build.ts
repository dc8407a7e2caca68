import { identifier } from '../duckdb/sql-text.ts';
import type { Column } from '../model/column.ts';
import { exactly } from './algebra/estimate.ts';
import { sql } from './algebra/expression.ts';
import type { Bound } from './algebra/relation.ts';
import { distribute } from './distribute/distribute.ts';
import { from, isSpread, over } from './distribute/fragment.ts';
import { type Output, Stages } from './distribute/stages.ts';
import type { Query } from './query.ts';

/** Whether a query runs in one task, and why or why not. */
export interface Verdict {
  readonly oneTask: boolean;
  readonly reason: string;
}

export interface Built {
  /** Each after those it reads. The last is the result. */
  readonly outputs: readonly Output[];
  readonly awaits: readonly string[];
  readonly broadcasts: ReadonlySet<string>;
  readonly bytesAtRisk: number;
}

/** The stages of an optimised query whose result is to have these columns. */
export function buildStages(
  bound: Bound,
  columns: readonly Column[],
  query: Query,
  { oneTask, reason }: Verdict,
): Built {
  const stages = new Stages(query, oneTask);
  const rows = distribute(bound.rel, 'parts', stages);
  const fields = bound.columns.map(({ field }) => field);
  const list = fields.map((field, index) => sql`${field} AS ${identifier(columns[index]?.name ?? '')}`);
  const reasons = oneTask || stages.outputs.size > 0 || isSpread(rows) ? [reason] : [];
  const result = over([rows], sql`SELECT ${list} FROM ${from(rows)}`, fields, { reasons });
  stages.finish(result, columns, exactly(stages.rows.of(bound.rel).likely));
  const { outputs, broadcasts, bytesAtRisk } = stages;
  return { outputs: [...outputs.values()], awaits: stages.awaitedSince(0), broadcasts, bytesAtRisk };
}

/** The stages that will run as they are. The others wait for a size, and are planned again when it is known. */
export function settledIn({ outputs, awaits }: Built): Output[] {
  const unsettling = new Set(awaits);
  return outputs.filter(({ stage: { id, inputs, after = [] } }) => {
    const needed = [...after, ...inputs.flatMap(({ from }) => ('stage' in from ? from.stage : []))];
    const isSettled = !needed.some((other) => unsettling.has(other));
    if (!isSettled) unsettling.add(id);
    return isSettled;
  });
}
