import type { TableRead } from '../../model/table.ts';
import { exactly } from '../algebra/estimate.ts';
import type { Rel } from '../algebra/relation.ts';
import { type Fragment, type Input, noting, withInputs } from './fragment.ts';
import type { Stages } from './stages.ts';

/** Each attempt reads this many times as much as the last. */
const GROWTH = 16;

/** It gives a table's rows one by one, in the order of the files. */
export function isRowByRow(rel: Rel): boolean {
  if (rel.kind === 'table') return !rel.source.stage;
  return (rel.kind === 'filter' || rel.kind === 'extend') && isRowByRow(rel.input);
}

/** The table that is shared out among a fragment's tasks, if nothing else is. Any part of it gives part of the rows. */
export function onlySplitTable({ inputs }: Fragment): Input | undefined {
  const [only, other] = inputs.filter(({ spread }) => spread !== 'whole');
  return only?.spread === 'split' && !other && 'table' in only.from ? only : undefined;
}

export function overPrefix(rows: Fragment, table: Input, prefix: TableRead['prefix']): Fragment {
  const inputs = rows.inputs.map((input) => (input === table ? { ...input, from: { ...input.from, prefix } } : input));
  return withInputs(rows, inputs);
}

/** At least the first `count` rows, in order and in one task. It reads ever more of the table until it has that many. */
export function firstRows(rows: Fragment, table: Input, count: number, stages: Stages): Fragment {
  const reasons = ['Only the start of the table is read, and more only if that has too few rows.'];
  for (let bytes = Math.ceil(stages.limits.tinyBytes); ; bytes *= GROWTH) {
    const isAll = bytes >= table.bytes;
    if (!isAll && (table.rows * bytes) / table.bytes < count) continue;
    const attempt = overPrefix(rows, table, isAll ? Number.MAX_SAFE_INTEGER : bytes);
    const output = stages.add(isAll ? attempt : noting(attempt, { reasons }), exactly(count));
    if (isAll || stages.measure(output).rows >= count) return stages.read(output, 'whole');
  }
}
