import { digest } from '../digest.ts';
import type { Session } from '../duckdb/session.ts';
import { identifier, literal } from '../duckdb/sql-text.ts';
import type { Stage } from '../model/stage.ts';
import { prepare } from './prepare.ts';
import type { Query } from './query.ts';
import { printExpression } from './syntax/codec.ts';
import { usesChance } from './syntax/functions.ts';
import { isClass, nodesOf } from './syntax/tree.ts';
import { overEmpty } from './verify.ts';

/** A condition that is true, and adds one to a tally each time that it is computed. */
export function countSql(tally: string): string {
  return `nextval(${literal(tally)}) > 0`;
}

/**
 * The same stage, but that it also tallies its rows of which a condition is not true, at no cost to the others. `query`
 * is `FROM table WHERE condition`, with the stage as that table. Undefined if a row alone does not decide the condition.
 */
export async function withTally(
  stage: Stage,
  tally: string,
  table: string,
  query: Query,
  session: Session,
): Promise<Stage | undefined> {
  const { tree, usesClock } = await prepare(query, session);
  const where = tree.type === 'SELECT_NODE' ? tree.where_clause : undefined;
  if (stage.work.kind !== 'sql' || !where || usesChance(where)) return undefined;
  if (nodesOf(where).some((node) => isClass(node, 'SUBQUERY'))) return undefined;
  // DuckDB may try the condition on rows that the stage goes on to drop. That can only raise a false alarm.
  const holds = `TRY((${await printExpression(where, session)}) IS TRUE)`;
  const probe = overEmpty([{ name: table, columns: stage.columns }], `FROM ${identifier(table)} WHERE ${holds}`);
  if (!(await session.describe(probe).catch(() => undefined))) return undefined;
  const work = {
    ...stage.work,
    sql: `FROM (${stage.work.sql}) AS ${identifier(table)} WHERE CASE WHEN ${holds} THEN true ELSE ${countSql(tally)} END`,
    tallies: [...(stage.work.tallies ?? []), tally],
    volatile: stage.work.volatile || usesClock,
  };
  return { ...stage, id: digest([stage.id, work]), work };
}
