import { identifier } from '../../duckdb/sql-text.ts';
import { sum } from '../../units.ts';
import type { Estimate } from '../algebra/estimate.ts';
import { allOf, asField, fieldsOf, sql } from '../algebra/expression.ts';
import type { Common, Opaque, Rel, Shared, Union, Window } from '../algebra/relation.ts';
import { oneTaskBecause, Unsupported } from '../unsupported.ts';
import { distributeAggregate } from './aggregate.ts';
import {
  type Fragment,
  fenced,
  from,
  isSplit,
  isSpread,
  namesOf,
  over,
  project,
  renaming,
  selectList,
} from './fragment.ts';
import { distributeJoin } from './join.ts';
import { withKeyFilter } from './key-filter.ts';
import { ifSorted, inOrder, type OrderNeed, orderOf } from './order.ts';
import { alreadyTogether } from './placement.ts';
import { distributeSort } from './sort.ts';
import type { Stages } from './stages.ts';
import { readTable } from './table.ts';

/**
 * The fragment that gives a relation's rows. Each operator asks how its input must be spread for it to be right on each
 * share, and adds to `stages` where rows have to move. Rows that an earlier shuffle has left in
 * the right buckets stay there.
 */
export function distribute(rel: Rel, need: OrderNeed, stages: Stages): Fragment {
  const rows = distributeOperator(rel, need, stages);
  if (!isSpread(rows)) {
    const read = sum(rows.inputs, (input) => input.rows);
    if (stages.adapts && rows.inputs.length > 0 && !rows.mayMultiply) stages.rows.atMost(rel, read);
    return rows;
  }
  const filters = need === 'any' ? (stages.keyFilters.get(rel) ?? []) : [];
  return filters.reduce((filtered, filter) => withKeyFilter(filtered, filter, stages), rows);
}

function distributeOperator(rel: Rel, need: OrderNeed, stages: Stages): Fragment {
  switch (rel.kind) {
    case 'table':
      return readTable(rel, [], need, stages);
    case 'filter': {
      const { input, conditions } = rel;
      const rows =
        input.kind === 'table' ? readTable(input, conditions, need, stages) : distribute(input, need, stages);
      const isGuarded = input.kind !== 'table' && conditions.some(({ fallible }) => fallible);
      return project(isGuarded ? fenced(rows) : rows, rel.fields, [], sql` WHERE ${allOf(conditions)}`);
    }
    case 'extend': {
      const unwanted = rel.expanding.filter((field) => !rel.fields.includes(field));
      const extended = project(distribute(rel.input, need, stages), [...rel.fields, ...unwanted], rel.definitions);
      return unwanted.length > 0 ? project(extended, rel.fields) : extended;
    }
    case 'join':
      return distributeJoin(rel, need, stages);
    case 'aggregate':
      return distributeAggregate(rel, stages);
    case 'window':
      return distributeWindow(rel, need, stages);
    case 'sort':
      return distributeSort(rel, need, stages);
    case 'union':
      return distributeUnion(rel, need, stages);
    case 'shared':
      return distributeShared(rel, need, stages);
    case 'opaque':
      return distributeOpaque(rel, stages);
  }
}

function distributeWindow(rel: Window, need: OrderNeed, stages: Stages): Fragment {
  const { input, partition, needsOrder } = rel;
  const isGlobal = partition.length === 0;
  const rows = distribute(input, windowNeed(rel, need), stages);
  const steps = [isGlobal ? 'compute windows' : `compute windows by ${namesOf(fieldsOf(...partition))}`];
  const reasons = isGlobal && !stages.oneTask ? [oneTaskBecause('a window with no PARTITION BY')] : [];
  const fields = partition.flatMap((key) => asField(key) ?? []);
  const moved = stages.rows.of(input);
  const placed = alreadyTogether(rows, fields, moved, stages) ?? stages.shuffle(rows, moved, partition);
  return project(placed, rel.fields, rel.definitions, sql``, { steps, reasons, ordered: needsOrder });
}

function windowNeed({ input, partition, needsOrder }: Window, need: OrderNeed): OrderNeed {
  if (partition.length === 0) {
    if (needsOrder || need === 'exact') return inOrder(input);
    return need === 'any' ? need : ifSorted(input);
  }
  if (!needsOrder) return 'any';
  // One DuckDB process promises no order within a partition either, so the files' is kept only as far as splits allow.
  return orderOf(input) === 'file' ? 'parts' : inOrder(input);
}

function distributeUnion(rel: Union, need: OrderNeed, stages: Stages): Fragment {
  const own = need === 'parts' && orderOf(rel) === 'sorted' ? 'exact' : need;
  const start = stages.mark();
  const branches = rel.branches.map((branch) => {
    const fragment = renaming(distribute(branch.rel, own, stages), branch.fields, rel.fields);
    const rows = stages.rows.of(branch.rel);
    return { rows, fragment: own === 'exact' ? stages.gather(fragment, rows) : fragment };
  });
  return stages.waiting(stages.awaitedSince(start), () => concatenate(branches, stages));
}

/** UNION ALL of fragments with the same fields. A task that reads a split of one finds the others empty. */
export function concatenate(branches: readonly { fragment: Fragment; rows: Estimate }[], stages: Stages): Fragment {
  const anySpread = branches.some(({ fragment }) => isSpread(fragment));
  const parts = branches.map(({ fragment, rows }) =>
    !anySpread || isSplit(fragment) ? fragment : stages.read(stages.add(fragment, rows), 'split'),
  );
  return over(parts, sql`${parts.map(from).join(' UNION ALL ')}`, parts[0]?.fields ?? [], { repeatable: true });
}

function distributeShared({ common, originals, fields }: Shared, need: OrderNeed, stages: Stages): Fragment {
  const start = stages.mark();
  const { rows, awaits } = stages.commons.get(common) ?? {
    rows: distributeCommon(common, stages),
    awaits: stages.awaitedSince(start),
  };
  stages.commons.set(common, { rows, awaits });
  stages.awaitAgain(awaits);
  if (need === 'exact' && orderOf(common.rel) && !rows.ordered && !stages.oneTask) {
    throw new Unsupported('a shared CTE whose order of rows may decide the answer');
  }
  return renaming(rows, originals, fields);
}

function distributeCommon({ rel, name }: Common, stages: Stages): Fragment {
  if (stages.oneTask) {
    const own = distribute(rel, inOrder(rel), stages);
    const cte = `${identifier(name)} AS MATERIALIZED ${from(own)}`;
    return { ...own, sql: `FROM ${identifier(name)}`, ctes: [...own.ctes, cte], steps: [], repeatable: false };
  }
  const own = distribute(rel, ifSorted(rel), stages);
  const output = stages.add(own, stages.rows.of(rel));
  if (isSpread(own)) return stages.readStored(output);
  return { ...stages.readStored(output, 'whole'), ordered: own.ordered };
}

function distributeOpaque(rel: Opaque, stages: Stages): Fragment {
  const inputs = rel.inputs.map(({ rel: input, columns }) => {
    const rows = stages.gather(distribute(input, inOrder(input), stages), stages.rows.of(input));
    const named = columns.map(({ name, field }) => sql`${field} AS ${identifier(name)}`);
    return over([rows], sql`SELECT ${named} FROM ${from(rows)}`, []);
  });
  const text = rel.parts.map((part) => (typeof part === 'string' ? part : `(${inputs[part]?.sql})`)).join('');
  const query = sql`SELECT ${selectList(rel.fields)} FROM (${text}) AS opaque(${rel.outputs})`;
  const reasons = rel.reason && inputs.length > 0 ? [oneTaskBecause(rel.reason)] : [];
  return over(inputs, query, rel.fields, { reasons, volatile: rel.volatile, ordered: true, mayMultiply: true });
}
