import { countGroups, countTasks, estimate, exactly } from '../algebra/estimate.ts';
import { asField, derivedField, type Field, isNested, ref, sql } from '../algebra/expression.ts';
import { type Aggregate, type AggregateCall, nodesBelow, type Rel } from '../algebra/relation.ts';
import { BITMAP_COUNT } from './combiner.ts';
import { distribute } from './distribute.ts';
import { distinctRows, type Fragment, from, noting, over, project } from './fragment.ts';
import { joinFragments } from './join-sql.ts';
import type { Stages } from './stages.ts';

const MOST_VALUES = 2048;
/** The dictionary costs a second reading of its table and a turn, which only a much larger input repays. */
const LEAST_ROWS = 1_000_000;
const LEAST_ROWS_PER_DIMENSION_ROW = 4;
/** Rows that a task should have for each bitmap that it writes. */
const LEAST_ROWS_PER_GROUP = 32;

/**
 * `count(DISTINCT x)` has no partial form, unless x has few values, as a column of a joined dimension often does. Then
 * a dictionary numbers them, each task keeps a bit per value for each group, and the bitmaps merge by OR. That leaves a
 * row per group to shuffle, instead of one per group and value.
 */
export function withBitmaps(
  rel: Aggregate,
  input: Fragment,
  stages: Stages,
): { input: Fragment; calls: readonly AggregateCall[] } {
  const unchanged = { input, calls: rel.calls };
  const distinct = rel.calls.filter((call) => call.distinct);
  const [call] = distinct;
  if (!call) return unchanged;
  const value = call.name === 'count' && call.args.length === 1 && asField(call.args[0] ?? sql``);
  const dimension = distinct.length === 1 && value && suits(rel, value, stages) && dimensionOf(value, rel.input);
  if (!dimension) return unchanged;

  const code = derivedField(value, 'code', 'INTEGER');
  const seen = project(distribute(dimension, 'any', stages), [value], [], sql``, {
    steps: [`find the values of ${value.name}`],
  });
  const rows = exactly(value.distinct ?? MOST_VALUES);
  const values = distinctRows(stages.gather(distinctRows(seen), rows));
  const number = { field: code, expression: sql`CAST(row_number() OVER (ORDER BY ${value}) AS INTEGER)` };
  const numbered = project(values, [value, code], [number], sql``, { steps: [`number the values of ${value.name}`] });
  const dictionary = stages.add(numbered, rows);
  const count = stages.sizeOf(dictionary)?.rows ?? MOST_VALUES;
  if (count > MOST_VALUES) return unchanged;

  const coded = withCode(input, value, code, stages.read(dictionary, 'whole'));
  const reasons = [`Each group keeps a bitmap of its values of ${value.name}, because there are few.`];
  const width = { ...sql`${Math.max(count, 1)}`, type: 'INTEGER' };
  const counting = { ...call, name: BITMAP_COUNT, distinct: false, args: [ref(code), width] };
  return {
    input: noting(coded, { reasons }),
    calls: rel.calls.map((other) => (other === call ? counting : other)),
  };
}

/** Looks each value up ahead of the stage's joins, which repeat it many times over. */
function withCode(input: Fragment, value: Field, code: Field, dictionary: Fragment): Fragment {
  const fields = [...input.fields, code];
  if (!input.join) {
    const query = sql`SELECT own.*, ${code} FROM ${from(input)} AS own LEFT JOIN ${from(dictionary)} AS dictionary USING (${value})`;
    return over([input, dictionary], query, fields);
  }
  const { rel, left, right } = input.join;
  const coding = (side: Fragment): Fragment =>
    side.fields.includes(value) ? withCode(side, value, code, dictionary) : side;
  return joinFragments({ ...rel, fields }, coding(left), coding(right), ...input.reasons);
}

function suits({ input, keys }: Aggregate, value: Field, { settings }: Stages): boolean {
  const rows = estimate(input).most;
  // A machine that can hold the job in one task is faster doing so, and small partial results would make it fan out.
  const fansOut = settings.fanOut || settings.machineBytes === undefined;
  const hasFewValues = !isNested(value.type) && (value.distinct ?? rows) <= MOST_VALUES;
  const hasFewGroups = countGroups(keys, rows) * LEAST_ROWS_PER_GROUP <= rows / countTasks(rows);
  return fansOut && rows >= LEAST_ROWS && hasFewValues && hasFewGroups;
}

/** The rows of a small table that hold every value that the field can have, with the filter that may skip its files. */
function dimensionOf(value: Field, input: Rel): Rel | undefined {
  const nodes = [...nodesBelow(input)];
  const table = nodes.find((node) => node.kind === 'table' && node.fields.includes(value));
  if (!table || estimate(table).most * LEAST_ROWS_PER_DIMENSION_ROW > estimate(input).most) return undefined;
  const filter = nodes.find((node) => node.kind === 'filter' && node.input === table);
  if (filter?.kind !== 'filter') return { ...table, fields: [value] };
  return filter.conditions.some(({ volatile }) => volatile) ? undefined : { ...filter };
}
