import type { Column } from '../../model/column.ts';
import type { Stage } from '../../model/stage.ts';
import type { TableColumn, TableRead } from '../../model/table.ts';
import type { JoinTally } from '../../model/tally.ts';
import {
  type Condition,
  type Definition,
  type Equality,
  type Expression,
  type Field,
  fieldsOf,
  type Typed,
  usesOnly,
} from './expression.ts';

/** What a query computes, with nothing said yet of where. `fields` are the columns that a node gives its parent. */
export type Rel = TableMention | Filter | Extend | Join | Aggregate | Window | Union | Sort | Shared | Opaque;

interface Node {
  readonly fields: readonly Field[];
}

export interface Named {
  readonly name: string;
  readonly field: Field;
}

/** A relation with the names that SQL gives its columns. A field may stand under several. */
export interface Bound {
  readonly rel: Rel;
  readonly columns: readonly Named[];
}

/** One mention of a table, or of an earlier step's result. Each field is named after its column. */
export interface TableMention extends Node {
  readonly kind: 'table';
  readonly source: Readable;
  /** Unique in the query. */
  readonly view: string;
}

export interface Readable {
  readonly name: string;
  readonly columns: readonly (Column & Partial<TableColumn>)[];
  readonly hasRareKeys?: boolean;
  readonly hasStatistics?: boolean;
  readonly writtenKeys?: TableRead['writtenKeys'];
  readonly rows: number;
  readonly bytes: number;
  readonly stage?: Stage;
}

export interface Filter extends Node {
  readonly kind: 'filter';
  readonly input: Rel;
  readonly conditions: readonly Condition[];
}

/** Adds computed columns. */
export interface Extend extends Node {
  readonly kind: 'extend';
  readonly input: Rel;
  readonly definitions: readonly Definition[];
  /** Those that unnest, and so decide the number of rows. */
  readonly expanding: readonly Field[];
}

/** A right join is a left join the other way round. A mark join keeps every left row, and says if it has a match. */
export interface Join extends Node {
  readonly kind: 'join';
  readonly type: 'inner' | 'left' | 'full' | 'semi' | 'anti' | 'mark';
  readonly left: Rel;
  readonly right: Rel;
  readonly conditions: readonly Condition[];
  readonly asof?: boolean;
  readonly mark?: Field;
  /** Of a left join that counts its left rows, so that nothing above it may drop or merge any of them first. */
  readonly tally?: JoinTally;
}

export interface Aggregate extends Node {
  readonly kind: 'aggregate';
  readonly input: Rel;
  readonly keys: readonly Field[];
  /** GROUPING SETS, when there are several. */
  readonly sets?: readonly (readonly Field[])[];
  readonly calls: readonly AggregateCall[];
}

export interface AggregateCall extends Definition {
  /** In lower case. It is `grouping` for GROUPING(…), and empty when only the whole expression says what it does. */
  readonly name: string;
  readonly args: readonly Typed[];
  readonly filter?: Expression;
  readonly distinct?: boolean;
  readonly needsOrder?: boolean;
}

/** Window functions that have the same PARTITION BY. */
export interface Window extends Node {
  readonly kind: 'window';
  readonly input: Rel;
  readonly partition: readonly Expression[];
  readonly definitions: readonly Definition[];
  readonly needsOrder: boolean;
}

/** UNION ALL. Each branch has a field for each of the union's, of the same type. */
export interface Union extends Node {
  readonly kind: 'union';
  readonly branches: readonly { readonly rel: Rel; readonly fields: readonly Field[] }[];
}

/** ORDER BY, LIMIT or both. */
export interface Sort extends Node {
  readonly kind: 'sort';
  readonly input: Rel;
  readonly keys: readonly SortKey[];
  readonly limit?: number;
  readonly offset: number;
}

export interface SortKey {
  readonly field: Field;
  readonly direction: `${'ASC' | 'DESC'} NULLS ${'FIRST' | 'LAST'}`;
}

/** One of several uses of a relation that is computed once. `originals` are its fields, in the order of `fields`. */
export interface Shared extends Node {
  readonly kind: 'shared';
  readonly common: Common;
  readonly originals: readonly Field[];
}

/** Each pass replaces `rel`, so that all uses see the change. */
export interface Common {
  readonly name: string;
  rel: Rel;
}

/** SQL that the planner does not take apart. One task runs it, with a subquery for each of its inputs. */
export interface Opaque extends Node {
  readonly kind: 'opaque';
  /** Text, and the index of the input that goes between. */
  readonly parts: readonly (string | number)[];
  readonly inputs: readonly Bound[];
  readonly outputs: readonly Field[];
  readonly volatile: boolean;
  readonly reason?: string;
}

export function filter(input: Rel, conditions: readonly Condition[]): Rel {
  return conditions.length === 0 ? input : { kind: 'filter', input, conditions, fields: input.fields };
}

export function extend(input: Rel, definitions: readonly Definition[], expanding: readonly Field[] = []): Rel {
  if (definitions.length === 0) return input;
  return { kind: 'extend', input, definitions, expanding, fields: [...input.fields, ...fieldsIn(definitions)] };
}

export function join(type: Join['type'], left: Rel, right: Rel, conditions: readonly Condition[], mark?: Field): Join {
  const added = onlyTests(type) ? (mark ? [mark] : []) : right.fields;
  return { kind: 'join', type, left, right, conditions, mark, fields: [...left.fields, ...added] };
}

export function aggregate(input: Rel, keys: readonly Field[], calls: readonly AggregateCall[] = []): Aggregate {
  return { kind: 'aggregate', input, keys, calls, fields: [...keys, ...fieldsIn(calls)] };
}

export function window(
  input: Rel,
  partition: readonly Expression[],
  definitions: readonly Definition[],
  needsOrder: boolean,
): Window {
  const fields = [...input.fields, ...fieldsIn(definitions)];
  return { kind: 'window', input, partition, definitions, needsOrder, fields };
}

export function fieldsIn(items: readonly { readonly field: Field }[]): Field[] {
  return items.map(({ field }) => field);
}

/** The join only asks whether a left row has a match. */
export function onlyTests(type: Join['type']): boolean {
  return type === 'semi' || type === 'anti' || type === 'mark';
}

/** The equalities between the two sides, each turned so that its left is on the left. */
export function keysBetween(left: readonly Field[], right: readonly Field[], all: readonly Condition[]): Equality[] {
  return all
    .flatMap(({ equality }) =>
      equality ? [equality, { ...equality, left: equality.right, right: equality.left }] : [],
    )
    .filter((key) => usesOnly(key.left, left) && usesOnly(key.right, right))
    .filter((key) => fieldsOf(key.left).length > 0 && fieldsOf(key.right).length > 0);
}

export function childrenOf(rel: Rel): Rel[] {
  if ('input' in rel) return [rel.input];
  if (rel.kind === 'join') return [rel.left, rel.right];
  if (rel.kind === 'union') return rel.branches.map((branch) => branch.rel);
  if (rel.kind === 'opaque') return rel.inputs.map((input) => input.rel);
  return rel.kind === 'shared' ? [rel.common.rel] : [];
}

/** The same node over other children. A shared relation is left as it is. */
export function withChildren(rel: Rel, change: (child: Rel) => Rel): Rel {
  const changed = <T extends { rel: Rel }>(child: T): T => ({ ...child, rel: change(child.rel) });
  if ('input' in rel) return { ...rel, input: change(rel.input) };
  if (rel.kind === 'join') return { ...rel, left: change(rel.left), right: change(rel.right) };
  if (rel.kind === 'union') return { ...rel, branches: rel.branches.map(changed) };
  return rel.kind === 'opaque' ? { ...rel, inputs: rel.inputs.map(changed) } : rel;
}

/** Every node once, each after its children. */
export function nodesBelow(rel: Rel, seen = new Set<Rel>()): Set<Rel> {
  if (seen.has(rel)) return seen;
  for (const child of childrenOf(rel)) nodesBelow(child, seen);
  return seen.add(rel);
}
