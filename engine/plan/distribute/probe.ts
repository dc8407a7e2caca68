import { bytesOf, countGroups, exactly } from '../algebra/estimate.ts';
import { type Field, sql } from '../algebra/expression.ts';
import type { Aggregate } from '../algebra/relation.ts';
import { talliesIn } from '../counted-joins.ts';
import { onlySplitTable, overPrefix } from './first-rows.ts';
import { type Fragment, namesOf, project } from './fragment.ts';
import type { Stages } from './stages.ts';

/** A combiner that keeps more than this costs more than it saves. */
const MOST_KEPT = 0.7;
/** The probe costs a task and a turn, which only many mappers repay. */
const FEWEST_MAPPERS = 8;
const MOST_WIDENING = 1.25;

/**
 * Whether a combiner, which would write `combined`, is known to remove little. Statistics cannot tell, since that
 * depends on the order of the rows, so one task counts the groups in the first split.
 */
export function combinesLittle(
  rel: Pick<Aggregate, 'input' | 'keys' | 'sets'>,
  input: Fragment,
  combined: readonly Field[],
  stages: Stages,
): boolean {
  const table = onlySplitTable(input);
  const { likely, most } = stages.rows.of(rel.input);
  const mappers = most / stages.limits.rowsPerMapper;
  const mayHaveManyGroups = countGroups(rel.keys, likely) >= likely / mappers;
  const isLarge = mappers >= FEWEST_MAPPERS && likely >= FEWEST_MAPPERS * stages.limits.rowsPerMapper;
  const isNarrow = bytesOf(1, input.fields) <= bytesOf(MOST_WIDENING, combined);
  if (!table || rel.sets || rel.keys.length === 0 || !mayHaveManyGroups || !isLarge || !isNarrow) return false;
  // A join that counts its rows would count the probe's too.
  if (talliesIn(rel.input).length > 0) return false;

  // The plan learns only a stage's size, so the answer is one row or none.
  const hasManyGroups = sql` GROUP BY () HAVING approx_count_distinct(hash(${rel.keys})) > ${MOST_KEPT} * count(*)`;
  const probe = project(overPrefix(input, table, 'split'), [], [], hasManyGroups, {
    steps: [`count the groups of ${namesOf(rel.keys)} in one split`],
    reasons: ['It decides whether there is a combiner, which is left out if it removes little.'],
  });
  return stages.measure(stages.add(probe, exactly(0))).rows > 0;
}
