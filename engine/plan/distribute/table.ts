import type { Predicate } from '../../model/table.ts';
import { sum } from '../../units.ts';
import { type Condition, fieldsOf, textOf } from '../algebra/expression.ts';
import type { Readable, TableMention } from '../algebra/relation.ts';
import { type Fragment, type Input, reading } from './fragment.ts';
import type { OrderNeed } from './order.ts';
import { sortedFields, whyUnsorted } from './ranges.ts';
import type { Stages } from './stages.ts';

/** `conditions` are those that the caller will apply straight away. */
export function readTable(
  rel: TableMention,
  conditions: readonly Condition[],
  need: OrderNeed,
  stages: Stages,
): Fragment {
  const { source, view, fields } = rel;
  const wanted = fields.length > 0 ? fields : source.columns.slice(0, 1);
  const columns = (source.stage?.columns ?? wanted).map(({ name, type }) => ({ name, type }));
  const read = {
    table: source.name,
    writtenKeys: source.writtenKeys,
    columns: columns.map(({ name }) => name),
    predicates: conditions.flatMap(toPredicate),
  };
  const input: Input = {
    name: view,
    from: source.stage ? { stage: source.stage.id } : read,
    spread: stages.oneTask || need === 'exact' ? 'whole' : 'split',
    columns,
    bytes: source.bytes,
    rows: source.rows,
    isUncounted: !source.stage && !source.hasStatistics,
    sorted: sortedFields(rel, stages),
    readShare: readShareOf(source, read.columns),
  };
  const reason = `One task reads ${source.name}, because the order of its rows may decide the answer.`;
  const reasons = need === 'exact' && !stages.oneTask ? [reason] : whyUnsorted(rel, stages);
  return reading(input, fields, ({ name }) => name, { reasons, ordered: need !== 'any' });
}

/** Counted from the columns that are left out, since the size of a nested one is not known. */
function readShareOf({ columns }: Readable, names: readonly string[]): number {
  const wanted = new Set(names);
  return 1 - sum(columns, ({ name, storedShare = 0 }) => (wanted.has(name) ? 0 : storedShare));
}

function toPredicate(condition: Condition): Predicate[] {
  const text = textOf(condition, ({ name }) => name);
  const columns = fieldsOf(condition).map(({ name }) => name);
  // Under its own name a column could be mistaken for a lambda's parameter.
  if (condition.volatile || columns.length === 0 || text.includes('(lambda ')) return [];
  const { comparison } = condition;
  return [
    { sql: text, columns, comparison: comparison && { operator: comparison.operator, values: comparison.values } },
  ];
}
