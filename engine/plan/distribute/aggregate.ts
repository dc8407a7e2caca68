import { known } from '../../errors.ts';
import { countGroups, countTasks, type Estimate, through } from '../algebra/estimate.ts';
import {
  type Definition,
  derivedField,
  type Field,
  fieldsOf,
  ref,
  sql,
  textOf,
  unique,
} from '../algebra/expression.ts';
import { type Aggregate, type AggregateCall, fieldsIn } from '../algebra/relation.ts';
import { oneTaskBecause } from '../unsupported.ts';
import { withBitmaps } from './bitmaps.ts';
import { IGNORES_REPEATS, type Measure, partialFormOf } from './combiner.ts';
import { distribute } from './distribute.ts';
import { type Fragment, isSpread, namesOf, noting, project } from './fragment.ts';
import { ifSorted, inOrder, type OrderNeed } from './order.ts';
import { alreadyTogether } from './placement.ts';
import { combinesLittle } from './probe.ts';
import { withoutOrder } from './ranges.ts';
import type { Stages } from './stages.ts';

const FIRST_WINS_A_TIE = /^(any_value|mode|arg.*|.*_by)$/;
/** A sample of a sorted file shows too few groups, and too few buckets cannot be mended later. */
const MOST_ROWS_PER_GROUP = 100;
/** With fewer groups than this, one of them may be too much for a reducer. */
const MANY_GROUPS = 1000;
const FEW_ROWS = 10_000;
const NO_COMBINER =
  'There is no combiner, because it removes little: nearly every row of a split is a group of its own.';

/** Rows of a group's keys and the `values` that its DISTINCT aggregates take, and those aggregates over them. */
interface Pairs {
  readonly fragment: Fragment;
  readonly values: readonly Field[];
  readonly calls: readonly AggregateCall[];
}

/** Aggregates as measures, and the definitions that give their values from those. */
interface Combiner {
  readonly measures: readonly Measure[];
  readonly finish: readonly Definition[];
}

export function distributeAggregate(rel: Aggregate, stages: Stages): Fragment {
  const start = stages.mark();
  const given = distribute(rel.input, inputNeed(rel), stages);
  const obstacle = whyNoCombiner(rel);
  const moved = stages.rows.of(obstacle ? rel.input : rel);
  const together = isSpread(given) ? alreadyTogether(given, commonKeys(rel), moved, stages) : given;
  if (together) return finished(rel, grouped(together, rel, rel.calls));
  if (obstacle) return withoutCombiner(rel, given, obstacle, stages);
  const { input, calls } = withBitmaps(rel, given, stages);
  const combiner = combinerOf(calls.filter(isPlain));
  const distinct = calls.filter(needsOnlyValues);
  if (distinct.length > 0) return withDistinct(rel, input, distinct, combiner, stages);
  if (input === given && combinesLittle(rel, input, [...rel.keys, ...fieldsIn(combiner.measures)], stages)) {
    return withRawShuffle(rel, input, combiner, stages);
  }
  return stages.waiting(stages.awaitedSince(start), () => withCombiner(rel, input, combiner, stages));
}

/** Rows are shuffled as they are. They are combined after all if that shows a hot group, which no one task should get. */
function withRawShuffle(rel: Aggregate, input: Fragment, combiner: Combiner, stages: Stages): Fragment {
  const keys = rel.keys.map(ref);
  const output = stages.bucket(noting(input, { reasons: [NO_COMBINER] }), stages.rows.of(rel.input), keys);
  if (stages.hotRows(output)) return withCombiner(rel, stages.read(output, 'split'), combiner, stages);
  return finished(rel, grouped(stages.readBuckets(output, keys), rel, rel.calls));
}

function whyNoCombiner(rel: Aggregate): string | undefined {
  const whole = rel.calls
    .filter(isPlain)
    .find((call) => !partialFormOf(call) || (call.distinct && !IGNORES_REPEATS.includes(call.name)));
  if (whole) return `${whole.name || whole.field.name}(), which has no partial form`;
  return hasRepeatedSet(rel) ? 'a repeated grouping set' : undefined;
}

function withoutCombiner(rel: Aggregate, input: Fragment, obstacle: string, stages: Stages): Fragment {
  const common = commonKeys(rel);
  const reason =
    common.length > 0 ? `Rows are shuffled with no combiner because of ${obstacle}.` : oneTaskBecause(obstacle);
  const placed = stages.shuffle(input, stages.rows.of(rel.input), common.map(ref));
  return finished(rel, grouped(noting(placed, { reasons: [reason] }), rel, rel.calls));
}

function withCombiner(rel: Aggregate, input: Fragment, { measures, finish }: Combiner, stages: Stages): Fragment {
  const { keys } = rel;
  // A key that a grouping set leaves out is NULL, like a key that really is, so the set's number becomes a key too.
  const setNumber = rel.sets &&
    keys[0] && { field: derivedField(keys[0], 'set', 'BIGINT'), expression: sql`GROUPING(${keys})` };
  const labels = [...(setNumber ? [setNumber] : []), ...groupingCalls(rel)];
  const partial = noting(grouped(input, rel, [...labels, ...measures]), { steps: ['combine'] });
  const placed = stages.shuffle(partial, combinedRows(stages.rows.of(rel.input), keys), keys.map(ref));
  return finished(rel, grouped(placed, { keys: [...keys, ...fieldsIn(labels)] }, merging(measures)), finish);
}

/** Shuffles the distinct pairs of group and value: by the group if that shares them out, and otherwise by both. */
function withDistinct(
  rel: Aggregate,
  input: Fragment,
  distinct: readonly AggregateCall[],
  others: Combiner,
  stages: Stages,
): Fragment {
  const start = stages.mark();
  const pairs = pairsOf(rel, input, distinct, others.measures, stages);
  return stages.waiting(stages.awaitedSince(start), () => shufflePairs(rel, pairs, distinct, others, stages));
}

function shufflePairs(
  rel: Aggregate,
  pairs: Pairs,
  distinct: readonly AggregateCall[],
  others: Combiner,
  stages: Stages,
): Fragment {
  const { most } = stages.rows.of(rel.input);
  const common = commonKeys(rel);
  const count = combinedRows(stages.rows.of(rel.input), [
    ...rel.keys,
    ...fieldsOf(...distinct.flatMap((call) => call.args)),
  ]);
  const carried = merging(others.measures);
  const inGroups = (placed: Fragment): Fragment =>
    finished(rel, grouped(placed, rel, [...groupingCalls(rel), ...pairs.calls, ...carried]), others.finish);
  if (!pairs.calls.every(partialFormOf)) return inGroups(stages.shuffle(pairs.fragment, count, common.map(ref)));

  const hasManyGroups = common.length > 0 && (most < FEW_ROWS || countGroups(common, most) >= MANY_GROUPS);
  const byGroup = hasManyGroups ? stages.bucket(pairs.fragment, count, common.map(ref)) : undefined;
  if (byGroup && !stages.hotRows(byGroup)) return inGroups(stages.readBuckets(byGroup, common.map(ref)));

  const why = byGroup ? 'one group is hot' : 'there are too few groups to share out';
  const unplaced = byGroup ? stages.read(byGroup, 'split') : pairs.fragment;
  const byValue = noting(stages.shuffle(unplaced, count, [...common, ...pairs.values].map(ref)), {
    reasons: [`Rows are shuffled by the distinct value too, because ${why}.`],
  });
  const { measures, finish } = combinerOf(pairs.calls);
  const combiner = { measures: [...carried, ...measures], finish: [...others.finish, ...finish] };
  return withCombiner(rel, byValue, combiner, stages);
}

function finished({ keys, fields }: Aggregate, rows: Fragment, finish: readonly Definition[] = []): Fragment {
  return project(rows, fields, finish, sql``, { steps: [keys.length > 0 ? `group by ${namesOf(keys)}` : 'aggregate'] });
}

/** The keys that are in every grouping set. */
function commonKeys({ keys, sets }: Aggregate): Field[] {
  return keys.filter((key) => sets?.every((set) => set.includes(key)) ?? true);
}

function groupingCalls({ calls }: Aggregate): AggregateCall[] {
  return calls.filter((call) => call.name === 'grouping');
}

function inputNeed({ input, calls }: Aggregate): OrderNeed {
  if (calls.some((call) => call.needsOrder)) return inOrder(input);
  return calls.some((call) => FIRST_WINS_A_TIE.test(call.name)) ? ifSorted(input) : 'any';
}

/** It depends only on which values occur in the group. */
function needsOnlyValues(call: AggregateCall): boolean {
  const isDistinct = call.distinct && ['count', 'sum', 'avg', 'mean'].includes(call.name);
  return call.args.length === 1 && (isDistinct || call.name === 'approx_count_distinct');
}

function isPlain(call: AggregateCall): boolean {
  return call.name !== 'grouping' && !needsOnlyValues(call);
}

function hasRepeatedSet({ keys, sets = [] }: Aggregate): boolean {
  return unique(sets.map((set) => keys.map((key) => set.includes(key)).join())).length < sets.length;
}

function combinerOf(calls: readonly AggregateCall[]): Combiner {
  const parts = calls.map((call) => ({ field: call.field, ...known(partialFormOf(call)) }));
  const finish = parts.map(({ field, finish }) => ({ field, expression: finish }));
  return { measures: parts.flatMap((part) => part.measures), finish };
}

/** The same measures, over their own earlier values. */
function merging(measures: readonly Measure[]): Measure[] {
  return measures.map((measure) => ({ ...measure, expression: measure.merge }));
}

/** The combiner for DISTINCT: one row for each group and value, with the other aggregates' measures alongside. */
function pairsOf(
  rel: Aggregate,
  input: Fragment,
  distinct: readonly AggregateCall[],
  measures: readonly Measure[],
  stages: Stages,
): Pairs {
  const { keys } = rel;
  const definitions = new Map<string, Definition>();
  const calls = distinct.map((call): AggregateCall => {
    const expression = call.filter ? sql`(CASE WHEN ${call.filter} THEN ${call.args} END)` : sql`${call.args}`;
    const field =
      definitions.get(textOf(expression))?.field ?? derivedField(call.field, 'of', call.args[0]?.type ?? '', call.args);
    definitions.set(textOf(expression), { field, expression });
    const whole = sql`${call.name}(${call.distinct ? 'DISTINCT ' : ''}${field})`;
    return { ...call, args: [ref(field)], filter: undefined, expression: whole };
  });
  const values = fieldsIn([...definitions.values()]);
  const extended = project(input, [...input.fields, ...values], [...definitions.values()]);
  if (measures.length === 0 && values.length === 1) {
    const raw = project(extended, [...keys, ...values]);
    if (combinesLittle({ input: rel.input, keys: raw.fields }, raw, raw.fields, stages)) {
      return { fragment: noting(raw, { reasons: [NO_COMBINER] }), values, calls };
    }
  }
  // With several values each has rows of its own, and only those of the first carry the measures.
  const sets = values.length > 1 ? values.map((value) => [...keys, value]) : undefined;
  const carried = measures.map(({ field, expression }) => ({
    field,
    expression: sets ? sql`CASE WHEN GROUPING(${values.slice(0, 1)}) = 0 THEN ${expression} END` : expression,
  }));
  const fragment = noting(grouped(extended, { keys: [...keys, ...values], sets }, carried), {
    steps: ['drop repeats'],
  });
  return { fragment, values, calls };
}

/** How many rows the combiners leave. */
function combinedRows(given: Estimate, keys: readonly Field[]): Estimate {
  return through(given, (rows) => {
    const tasks = countTasks(rows);
    return Math.max(countGroups(keys, rows / tasks) * tasks, keys.length > 0 ? rows / MOST_ROWS_PER_GROUP : 0);
  });
}

function grouped(
  input: Fragment,
  { keys, sets }: Pick<Aggregate, 'keys' | 'sets'>,
  calls: readonly Definition[],
): Fragment {
  const by = sets ? sql`GROUPING SETS (${sets.map((set) => sql`(${set})`)})` : sql`${keys.length > 0 ? keys : '()'}`;
  const groups = project(input, [...keys, ...fieldsIn(calls)], calls, sql` GROUP BY ${by}`, {});
  // A set that leaves a key out makes it NULL.
  return sets ? { ...withoutOrder(groups), placement: undefined } : groups;
}
