import { digest } from '../digest.ts';
import type { Session } from '../duckdb/session.ts';
import { identifier } from '../duckdb/sql-text.ts';
import type { Stage } from '../model/stage.ts';
import { countSql, joinTallies, startSql } from '../model/tally.ts';
import { sum } from '../units.ts';
import { planQuery } from './plan-query.ts';
import { prepare } from './prepare.ts';
import type { Query, QueryPlan } from './query.ts';
import { printExpression } from './syntax/codec.ts';
import { usesChance } from './syntax/functions.ts';
import { isClass, nodesOf } from './syntax/tree.ts';
import { overEmpty } from './verify.ts';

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

/** A query's plan, in which the joins of these aliases keep these tallies where they can. */
export async function planCounting(
  query: Query,
  tallies: ReadonlyMap<string, string>,
  session: Session,
): Promise<QueryPlan> {
  for (const { nullKeys, others } of [...tallies.values()].map(joinTallies)) {
    await session.run(`${startSql(nullKeys)}; ${startSql(others)}`);
  }
  const plan = await planQuery({ ...query, tallies }, session);
  const names = plan.counted?.map(({ name }) => joinTallies(name)) ?? [];
  const usesIn = ({ work }: Stage, tally: string): number => work.sql.split(countSql(tally)).length - 1;
  // A join that is computed twice would count its rows twice.
  const isSound = names.every(({ others }) => sum(plan.stages, (stage) => usesIn(stage, others)) === 1);
  if (!isSound) return planQuery(query, session);
  const stages = plan.stages.map((stage) => {
    const own = names.filter(({ others }) => usesIn(stage, others) > 0);
    if (own.length === 0) return stage;
    const counts = {
      tallies: own.flatMap(({ nullKeys, others }) => [nullKeys, others]),
      watched: own.map(({ rows }) => rows),
    };
    return { ...stage, work: { ...stage.work, ...counts } };
  });
  return { ...plan, stages };
}
