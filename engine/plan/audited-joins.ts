import type { Session } from '../duckdb/session.ts';
import { identifier } from '../duckdb/sql-text.ts';
import { castTo, type Equality, type Expression, fieldsOf, sql, textOf } from './algebra/expression.ts';
import { optimize } from './algebra/optimize.ts';
import { keysBetween, nodesBelow, type Rel } from './algebra/relation.ts';
import { newContext } from './bind/index.ts';
import type { JoinKind } from './bind/join.ts';
import { bindQuery } from './bind/query.ts';
import { distribute } from './distribute/distribute.ts';
import { from, namesOf } from './distribute/fragment.ts';
import { Stages } from './distribute/stages.ts';
import { prepare } from './prepare.ts';
import type { Query } from './query.ts';
import { orUnsupported } from './unsupported.ts';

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
  /** The keys of each left row, as k0, k1…, in the type in which they are compared. WHERE has not been applied. */
  readonly leftKeys: string;
  readonly rightKeys: string;
  /** One row for each that the join gives. */
  readonly rows: string;
}

/** The joins with an equality in ON or USING, innermost first. One that is lateral or in a dynamic PIVOT is left out. */
export async function auditedJoins(query: Query, session: Session): Promise<AuditedJoin[]> {
  const prepared = await prepare(query, session);
  const context = newContext(prepared, session);
  await orUnsupported(() => bindQuery(prepared.tree, context));
  const select = (rel: Rel, list: readonly Expression[]): string => {
    const commons = [...nodesBelow(rel)].flatMap((node) =>
      node.kind === 'shared' ? [{ ...node.common, common: node.common }] : [],
    );
    const columns = fieldsOf(...list).map((field) => ({ name: field.name, field }));
    const rows = distribute(optimize({ rel, columns }).rel, 'any', new Stages(query, true));
    // Optimising prunes shared CTEs in place, and the next SELECT may want other columns.
    for (const { common, rel } of commons) common.rel = rel;
    const text = textOf(
      sql`${rows.ctes.length > 0 ? `WITH ${rows.ctes.join(', ')} ` : ''}SELECT ${list} FROM ${from(rows)}`,
    );
    return [...nodesBelow(rel)].reduce(
      (all, node) =>
        node.kind === 'scan'
          ? all.replaceAll(` FROM ${identifier(node.view)})`, () => ` FROM main.${identifier(node.source.name)})`)
          : all,
      text,
    );
  };
  return [...context.binder.joins.values()].flatMap(({ alias, kind, left, right, conditions, result }) => {
    const keys = keysBetween(left.fields, right.fields, conditions);
    if (keys.length === 0) return [];
    const keyList = (side: 'left' | 'right'): Expression[] =>
      keys.map((key, index) => sql`${castTo(key[side], key.type)} AS k${index}`);
    const describe = ({ left, right, type, nullsMatch }: Equality): AuditedJoin['keys'][number] => ({
      left: namesOf(fieldsOf(left)),
      right: namesOf(fieldsOf(right)),
      type,
      nullsMatch,
    });
    const [leftKeys, rightKeys] = [select(left, keyList('left')), select(right, keyList('right'))];
    return [
      { alias, kind, keys: keys.map(describe), leftKeys, rightKeys, rows: select(result, [sql`true AS joined`]) },
    ];
  });
}
