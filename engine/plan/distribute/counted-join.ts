import { identifier } from '../../duckdb/sql-text.ts';
import { countSql, type JoinTally, joinTallies } from '../../model/tally.ts';
import { allOf, type Expression, sql } from '../algebra/expression.ts';
import { type Join, keysBetween } from '../algebra/relation.ts';
import { type Fragment, from, selectList } from './fragment.ts';

/**
 * A left join that tallies its unmatched rows, which are few, while DuckDB's profile counts all of them for nothing.
 * Every column is made to depend on the counting, so that DuckDB can move no later condition ahead of it.
 */
export function countedJoinSql(rel: Join, tally: JoinTally, left: Fragment, right: Fragment): Expression {
  const { rows, nullKeys, others } = joinTallies(tally.name);
  const [isKept, isMatch] = [identifier(rows), identifier(`${rows} match`)];
  const keys = keysBetween(rel.left.fields, rel.right.fields, rel.conditions).filter(({ nullsMatch }) => !nullsMatch);
  const hasKey = allOf(keys.map((key) => sql`${key.left} IS NOT NULL`));
  const unmatched = (name: string): string => `${tally.dropsUnmatched ? 'NOT ' : ''}(${countSql(name)})`;
  const counting = sql`CASE WHEN ${isMatch} THEN true WHEN ${hasKey} THEN ${unmatched(others)} ELSE ${unmatched(nullKeys)} END`;
  const nameAt = (index: number): string => identifier(`${rows} ${index}`);
  const inner = [sql`${counting} AS ${isKept}`, ...rel.fields.map((field, at) => sql`${field} AS ${nameAt(at)}`)];
  const outer = rel.fields.map((field, at) => ({ field, expression: sql`CASE WHEN ${isKept} THEN ${nameAt(at)} END` }));
  const matches = `(SELECT *, true AS ${isMatch} FROM ${from(right)})`;
  const joined = sql`SELECT ${inner} FROM ${from(left)} LEFT JOIN ${matches} ON ${allOf(rel.conditions)}`;
  return sql`SELECT ${selectList(rel.fields, outer)} FROM (${joined}) WHERE ${isKept}`;
}
