import { containsType } from '../../duckdb/sql-text.ts';
import { GB, MB } from '../../units.ts';
import { bytesOf, countTasks, exactly, through } from '../algebra/estimate.ts';
import { derivedField, type Expression, type Field, sql } from '../algebra/expression.ts';
import { nodesBelow, type Sort } from '../algebra/relation.ts';
import { type Bucketing, bucketsFor } from '../buckets.ts';
import { oneTaskBecause } from '../unsupported.ts';
import { distribute } from './distribute.ts';
import { firstRows, isRowByRow, onlySplitTable } from './first-rows.ts';
import { type Fragment, from, isSpread, namesOf, noting, over, project } from './fragment.ts';
import { ifSorted, inOrder, type OrderNeed } from './order.ts';
import type { Output, Stages } from './stages.ts';

/** More than this is sorted by range. */
const ONE_SORT_BYTES = 64 * MB;
const SAMPLES_PER_BUCKET = 100;
/** LIMIT with no ORDER BY gives the first rows of a UNION ALL of tables up to this size, and any rows of larger ones. */
const FIRST_ROWS_BYTES = 1 * GB;
/** ORDER BY puts values of these types through a function, so that 30 hours is more than a day. `create_sort_key` does not. */
const COMPARED_AS: Record<string, string> = {
  INTERVAL: 'normalized_interval',
  'TIME WITH TIME ZONE': 'timetz_byte_comparable',
  BIT: 'bitstring_byte_comparable',
};

export function distributeSort(rel: Sort, need: OrderNeed, stages: Stages): Fragment {
  const { input, keys, limit, offset } = rel;
  if (limit === undefined && offset === 0 && need === 'any')
    return project(distribute(input, 'any', stages), rel.fields);
  const orderBy =
    keys.length > 0 ? sql` ORDER BY ${keys.map(({ field, direction }) => sql`${field} ${direction}`)}` : '';
  const by = keys.length > 0 ? ` by ${namesOf(keys.map(({ field }) => field))}` : '';
  const steps = [limit === undefined ? `sort${by}` : `take ${limit}${by}`];
  const take = (rows: Fragment, fields: readonly Field[], count: number | undefined, skipped: number): Fragment => {
    const rest = sql`${orderBy}${count === undefined ? '' : ` LIMIT ${count}`}${skipped > 0 ? ` OFFSET ${skipped}` : ''}`;
    return project(rows, fields, [], rest, { steps, ordered: true });
  };
  const sorted = (rows: Fragment): Fragment => take(rows, rel.fields, limit, offset);

  const rows = distribute(input, inputNeed(rel, stages), stages);
  if (!isSpread(rows)) return sorted(rows);
  const given = stages.rows.of(input);
  if (limit !== undefined) {
    const table = keys.length === 0 ? onlySplitTable(rows) : undefined;
    const own = take(rows, rows.fields, limit + offset, 0);
    if (table) return sorted(firstRows(own, table, limit + offset, stages));
    const tops = through(given, (count) => Math.min(count, (limit + offset) * countTasks(count)));
    return sorted(stages.gather(own, tops));
  }
  if (need === 'exact' || offset > 0 || !keys[0]) return sorted(stages.gather(rows, given));

  const odd = keys.find(({ field }) => !comparable(field))?.field;
  if (odd) {
    const reasons = [oneTaskBecause(`the type of ${odd.name}, ${odd.type}, which cannot be cut into ranges`)];
    return sorted(noting(stages.gather(rows, given), { reasons }));
  }

  const stored = stages.add(rows, given);
  const count = stages.sizeOf(stored)?.rows ?? given.likely;
  const bytes = bytesOf(count, rows.fields);
  const bucketing = bucketsFor(bytes, stored.stage.id, stages.settings);
  const { buckets } = bucketing;
  const isLarge = stages.settings.partitions ? buckets > 1 && count > buckets : bytes > ONE_SORT_BYTES;
  if (!isLarge) return sorted(stages.read(stored, 'whole'));
  const reasons = ['Each task sorts a range of the rows, chosen from a sample, and the parts are in order.'];
  const ranges = byRange(rel, derivedField(keys[0].field, 'key', 'BLOB'), stored, { count, ...bucketing }, stages);
  return sorted(noting(stages.read(ranges, 'partition'), { reasons }));
}

function inputNeed({ input, keys, limit, offset }: Sort, stages: Stages): OrderNeed {
  if (keys.length > 0) return 'any';
  if (limit !== undefined && isRowByRow(input)) return 'parts';
  const isHuge = [...nodesBelow(input)].some((node) => node.kind === 'table' && node.source.bytes > FIRST_ROWS_BYTES);
  return isHuge && offset === 0 && !stages.oneTask ? ifSorted(input) : inOrder(input);
}

/** The value in a form whose bytes are in the order that ORDER BY gives, if it has one. */
function comparable(field: Field): Expression | undefined {
  const convert = COMPARED_AS[field.type];
  if (convert) return sql`${convert}(${field})`;
  return containsType(field.type, new RegExp(Object.keys(COMPARED_AS).join('|'))) ? undefined : sql`${field}`;
}

/** Buckets the rows so that each bucket sorts before the next. */
function byRange(
  { keys }: Sort,
  key: Field,
  stored: Output,
  size: Bucketing & { count: number },
  stages: Stages,
): Output {
  const { count, buckets } = size;
  const rows = stages.read(stored, 'split');
  // Chance, as the last key, lets a run of equal rows span buckets. Any choice gives a right answer.
  const parts = keys.map(({ field, direction }) => sql`${comparable(field) ?? field}, '${direction}'`);
  const keyed = [{ field: key, expression: sql`create_sort_key(${parts}, random(), 'ASC NULLS LAST')` }];

  const wanted = buckets * SAMPLES_PER_BUCKET;
  const chosen = sql` WHERE random() * ${Math.ceil(count)} < ${wanted}`;
  const sample = stages.broadcast(
    project(rows, [key], keyed, chosen, { steps: ['sample the sort keys'] }),
    exactly(wanted),
  );
  const cuts = sql`list_transform(range(1, ${buckets}), lambda i: sorted[1 + i * len(sorted) // ${buckets}])`;
  const bounds = sql`(SELECT ${cuts} AS bounds FROM (SELECT list(${key} ORDER BY ${key}) AS sorted FROM ${from(sample)}))`;

  // A binary search, one bit of the bucket at a time. Past the end of the list a bound is NULL, so no step is taken.
  const withKey = project(rows, [...rows.fields, key], keyed);
  let search: Expression = sql`SELECT *, 0 AS bucket FROM ${from(withKey)}, ${bounds}`;
  for (let step = 2 ** Math.floor(Math.log2(buckets - 1)); step >= 1; step /= 2) {
    const next = sql`bucket + CASE WHEN ${key} >= bounds[bucket + ${step}] THEN ${step} ELSE 0 END`;
    search = sql`SELECT * REPLACE (${next} AS bucket) FROM (${search})`;
  }
  const routed = over([withKey, sample], search, rows.fields, { steps: ['divide the rows into ranges'] });
  return stages.add(routed, exactly(count), { ...size, expression: sql`bucket` });
}
