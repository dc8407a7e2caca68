import { type Condition, type Field, sql } from '../algebra/expression.ts';
import { filter, type Join, join, type Rel } from '../algebra/relation.ts';
import type { Expr, TableRef } from '../syntax/nodes.ts';
import { aliasOf } from '../syntax/tables.ts';
import { comparison, sameName } from '../syntax/tree.ts';
import { orUnsupported, Unsupported } from '../unsupported.ts';
import { type Context, fieldNode } from './binder.ts';
import { Block, hasSubquery } from './block.ts';
import { conjuncts, toConditions } from './conditions.ts';
import { bindFrom, bindUnnest, type From } from './from.ts';
import { findColumn, resolve, type Scope, type ScopeColumn } from './scope.ts';

type JoinRef = TableRef & { type: 'JOIN' };

const JOIN_KINDS = ['inner', 'left', 'right', 'full', 'semi', 'anti'] as const;

export type JoinKind = (typeof JOIN_KINDS)[number];

/** A join as the user wrote it. */
export interface JoinSeen {
  readonly alias: string;
  readonly kind: JoinKind;
  readonly left: Rel;
  readonly right: Rel;
  readonly conditions: readonly Condition[];
  readonly result: Rel;
}

export async function bindJoin(node: JoinRef, context: Context): Promise<From> {
  const { binder, enclosing } = context;
  const kind = JOIN_KINDS.find((name) => name === node.join_type.toLowerCase());
  const asof = node.ref_type === 'ASOF';
  const isKnown = asof ? kind === 'inner' || kind === 'left' : ['REGULAR', 'CROSS', 'NATURAL'].includes(node.ref_type);
  if (!kind || !isKnown) throw new Unsupported(`its ${node.ref_type} ${node.join_type} join`);
  const left = await bindFrom(node.left, context);
  const unnested = node.ref_type === 'CROSS' && (await bindUnnest(left, node.right, context));
  if (unnested) return unnested;
  const right = await orUnsupported(() => bindFrom(node.right, { ...context, enclosing: [left.scope, ...enclosing] }));
  if (right instanceof Unsupported) throw new Unsupported('a lateral join');

  const both = [...left.scope, ...right.scope];
  const pairs = usingPairs(node, left.scope, right.scope);
  const matches = pairs.map(([a, b], index) => {
    const type = asof && index === pairs.length - 1 ? 'COMPARE_GREATERTHANOREQUALTO' : 'COMPARE_EQUAL';
    return comparison(type, fieldNode(a.field), fieldNode(b.field));
  });
  const trees: Expr[] = node.condition ? conjuncts(resolve(node.condition, { scope: both, enclosing })) : matches;
  const isPlainInner = kind === 'inner' && !asof;
  const afterwards = isPlainInner ? trees.filter(hasSubquery) : [];
  const inJoin = trees.filter((tree) => !afterwards.includes(tree));
  const conditions = await toConditions(inJoin, binder);

  const joined = isPlainInner
    ? filter(join('inner', left.rel, right.rel, []), conditions)
    : { ...directed(kind, left.rel, right.rel, conditions), asof };
  const block = new Block(joined, both, context);
  await block.where(afterwards);
  binder.joins.set(node, {
    alias: aliasOf(node.right),
    kind,
    left: left.rel,
    right: right.rel,
    conditions,
    result: block.rel,
  });
  if (kind === 'semi' || kind === 'anti') return { rel: block.rel, scope: left.scope };

  const merged = new Map<ScopeColumn, Field>();
  for (const [a, b] of pairs) {
    const preserved = kind === 'right' ? b : a;
    merged.set(a, kind === 'full' ? await either(a, b, block) : preserved.field);
  }
  const scope = both.flatMap((column): ScopeColumn[] => {
    if (!pairs.flat().includes(column)) return [column];
    const field = merged.get(column);
    return [...(field ? [{ name: column.name, field }] : []), { ...column, hidden: 'merged' }];
  });
  return { rel: block.rel, scope };
}

function directed(kind: JoinKind, left: Rel, right: Rel, conditions: readonly Condition[]): Join {
  return kind === 'right' ? join('left', right, left, conditions) : join(kind, left, right, conditions);
}

/** The columns that USING or NATURAL matches. */
function usingPairs(node: JoinRef, left: Scope, right: Scope): [ScopeColumn, ScopeColumn][] {
  const isShared = ({ name, hidden }: ScopeColumn): boolean =>
    !hidden && right.some((column) => !column.hidden && sameName(column.name, name));
  const names = node.ref_type === 'NATURAL' ? left.filter(isShared).map(({ name }) => name) : node.using_columns;
  return names.map((name) => {
    const [a, b] = [findColumn(left, name), findColumn(right, name)];
    if (!a || !b) throw new Unsupported(`USING (${name})`);
    return [a, b];
  });
}

async function either(a: ScopeColumn, b: ScopeColumn, block: Block): Promise<Field> {
  const value = await block.binder.withType(sql`coalesce(${a.field}, ${b.field})`);
  return block.add(a.name, value, value.type);
}
