import { identifier } from '../duckdb/sql-text.ts';
import type { Column } from '../model/column.ts';
import { estimate } from './algebra/estimate.ts';
import { sql } from './algebra/expression.ts';
import type { Bound } from './algebra/relation.ts';
import { distribute } from './distribute/distribute.ts';
import { from, over } from './distribute/fragment.ts';
import { type Output, Stages } from './distribute/stages.ts';
import type { Query } from './query.ts';

export interface Built {
  /** Each after those it reads. The last is the result. */
  readonly outputs: readonly Output[];
  readonly awaits: ReadonlySet<string>;
  readonly broadcasts: ReadonlySet<string>;
}

/** The stages of an optimised query whose result is to have these columns. With `whyOneTask` there is only one. */
export function buildStages(bound: Bound, columns: readonly Column[], query: Query, whyOneTask?: string): Built {
  const stages = new Stages(query, whyOneTask !== undefined);
  const rows = distribute(bound.rel, 'parts', stages);
  const fields = bound.columns.map(({ field }) => field);
  const list = fields.map((field, index) => sql`${field} AS ${identifier(columns[index]?.name ?? '')}`);
  const result = over([rows], sql`SELECT ${list} FROM ${from(rows)}`, fields, {
    reasons: whyOneTask ? [whyOneTask] : [],
  });
  stages.finish(result, columns, estimate(bound.rel).likely);
  return { outputs: [...stages.outputs.values()], awaits: stages.awaits, broadcasts: stages.broadcasts };
}
