import type { Session } from '../duckdb/session.ts';
import { identifier } from '../duckdb/sql-text.ts';
import { known } from '../errors.ts';
import { type Condition, type Expression, fieldsOf, sql, usesOnly } from './algebra/expression.ts';
import { optimize } from './algebra/optimize.ts';
import { implied } from './algebra/pushdown.ts';
import { childrenOf, filter, join, keysBetween, nodesBelow, type Rel } from './algebra/relation.ts';
import { newContext } from './bind/binder.ts';
import type { JoinKind, JoinSeen } from './bind/join.ts';
import { bindQuery } from './bind/query.ts';
import { applyClauses, type Clause, clausesAbove } from './bind/where-above.ts';
import { distribute } from './distribute/distribute.ts';
import { from, namesOf, over, statementOf } from './distribute/fragment.ts';
import { Stages } from './distribute/stages.ts';
import { prepare } from './prepare.ts';
import type { Query } from './query.ts';
import { orUnsupported, Unsupported } from './unsupported.ts';

/** One of the user's joins, as SELECTs over the job's tables that `planQuery` accepts with no params. */
export interface AuditedJoin {
  /** Of the right side, as the SQL calls it. It may repeat, and is empty for a subquery with no alias. */
  readonly alias: string;
  readonly kind: JoinKind;
  readonly keys: readonly {
    /** The columns that each side's key is made of, for people to read. */
    readonly left: string;
    readonly right: string;
    readonly type: string;
    /** It is compared by IS NOT DISTINCT FROM. */
    readonly nullsMatch: boolean;
  }[];
  /** The keys, as k0, k1… in the type in which they are compared, of each left row that WHERE would keep by itself. */
  readonly leftKeys: string;
  /** Likewise, of the right rows that meet those conditions of ON which use only the right side. */
  readonly rightKeys: string;
  /** Likewise, of the left rows with no match under the whole ON. Absent when the keys alone decide that. */
  readonly unmatchedKeys?: string;
  /** One row for each that the join gives. */
  readonly rows: string;
}

/** The joins with an equality in ON or USING, innermost first. One that is lateral or in a dynamic PIVOT is left out. */
export async function auditedJoins(query: Query, session: Session): Promise<AuditedJoin[]> {
  const prepared = await prepare(query, session);
  const context = newContext(prepared, session);
  const bound = await orUnsupported(() => bindQuery(prepared.tree, context));
  const joins = [...context.binder.joins.values()];
  const roots = [...(bound instanceof Unsupported ? [] : [bound.rel]), ...context.binder.filtered.toReversed()];
  const clauses = clausesAbove(roots, joins);
  return joins.flatMap((seen) => audit(narrowed(seen, clauses.get(seen) ?? []), query) ?? []);
}

/** The join of only the left rows that WHERE keeps, and of the right rows whose keys those can have. */
function narrowed(seen: JoinSeen, clauses: readonly Clause[]): JoinSeen {
  const left = applyClauses(clauses, seen.left);
  const stated: Condition[] = [];
  for (let node = left; node !== seen.left; node = known(childrenOf(node)[0])) {
    if (node.kind === 'filter') stated.push(...node.conditions);
  }
  const onKeys = implied(stated, seen.conditions).filter((condition) => usesOnly(condition, seen.right.fields));
  return { ...seen, left, right: filter(seen.right, onKeys), result: replacing(seen.result, seen.left, left) };
}

/** A join's result, which may have filters and subqueries over it, with one side exchanged. */
function replacing(rel: Rel, side: Rel, other: Rel): Rel {
  if (rel === side) return other;
  if (rel.kind === 'join')
    return { ...rel, left: replacing(rel.left, side, other), right: rel.right === side ? other : rel.right };
  return 'input' in rel ? { ...rel, input: replacing(rel.input, side, other) } : rel;
}

function audit({ alias, kind, left, right, conditions, result }: JoinSeen, query: Query): AuditedJoin | undefined {
  const keys = keysBetween(left.fields, right.fields, conditions);
  if (keys.length === 0) return undefined;
  const keysOf = (rel: Rel, side: 'left' | 'right'): string =>
    selectFrom(
      rel,
      // The cast is written out, so that a key which is text here is text in the audit too.
      keys.map((key, index) => sql`CAST(${key[side]} AS ${key.type}) AS k${index}`),
      query,
    );
  const ofRight = conditions.filter((condition) => usesOnly(condition, right.fields));
  const hasMore = conditions.length > keys.length + ofRight.length;
  return {
    alias,
    kind,
    keys: keys.map(({ left, right, type, nullsMatch }) => ({
      left: namesOf(fieldsOf(left)),
      right: namesOf(fieldsOf(right)),
      type,
      nullsMatch,
    })),
    leftKeys: keysOf(left, 'left'),
    rightKeys: keysOf(filter(right, ofRight), 'right'),
    unmatchedKeys: hasMore ? keysOf(join('anti', left, right, conditions), 'left') : undefined,
    rows: selectFrom(result, [sql`true AS joined`], query),
  };
}

function selectFrom(rel: Rel, list: readonly Expression[], query: Query): string {
  const rows = distribute(optimize(rel, fieldsOf(...list)), 'any', new Stages(query, true));
  const text = statementOf(over([rows], sql`SELECT ${list} FROM ${from(rows)}`, []));
  const mentions = [...nodesBelow(rel)].filter((node) => node.kind === 'table');
  const tables = new Map(mentions.map(({ view, source }) => [identifier(view), `main.${identifier(source.name)}`]));
  return text.replace(/(?<= FROM )"\w*#\d+"(?=\))/g, (view) => tables.get(view) ?? view);
}
