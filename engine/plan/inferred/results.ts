import type { Inference } from '../../model/table.ts';
import type { Bound } from '../algebra/relation.ts';
import { type Context, fieldNode } from '../bind/binder.ts';
import { Block } from '../bind/block.ts';
import type { Expr } from '../syntax/nodes.ts';
import { sameName } from '../syntax/tree.ts';

export type Change = (value: Expr) => Expr;

export interface ResultColumn {
  /** Empty if DuckDB makes one up. */
  readonly name: string;
  /** Set if the query gives it as written, and it is to be a number again. */
  readonly toNumber?: Change;
  readonly inference: Inference;
}

/** What is known of each column that DuckDB gives. After a PIVOT it gives others than were traced. */
export function resultsFor(
  columns: readonly { readonly name: string }[],
  traced: readonly ResultColumn[],
): (ResultColumn | undefined)[] {
  const isInStep =
    columns.length === traced.length &&
    traced.every(({ name }, at) => sameName(name, columns[at]?.name.slice(0, name.length) ?? ''));
  return isInStep ? [...traced] : columns.map(({ name }) => traced.find((other) => sameName(other.name, name)));
}

/** Gives the keys that were read as written their own type again, so that no join changes a result's types. */
export async function withNumbersAgain(
  bound: Bound,
  traced: readonly ResultColumn[],
  context: Context,
): Promise<Bound> {
  if (!traced.some(({ toNumber }) => toNumber)) return bound;
  const results = resultsFor(bound.columns, traced);
  const block = new Block(bound.rel, [], context);
  const items = bound.columns.map(({ name, field }, at) => ({
    name,
    tree: results[at]?.toNumber?.(fieldNode(field)) ?? fieldNode(field),
  }));
  const fields = await block.compute(items);
  return { rel: block.rel, columns: fields.map((field, at) => ({ name: items[at]?.name ?? '', field })) };
}
