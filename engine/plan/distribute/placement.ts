import type { Estimate } from '../algebra/estimate.ts';
import { asField, type Equality, type Field } from '../algebra/expression.ts';
import type { Bucketing } from '../buckets.ts';
import { type Fragment, namesOf, noting } from './fragment.ts';
import { inRanges, isKeptTogether, keptTogether } from './ranges.ts';
import type { Output, Stages } from './stages.ts';

/** A shuffle of a smaller share of the rows costs little, and lets a later run reuse more than ranges do. */
const LEAST_MOVED = 1 / 8;

/** How an earlier shuffle has left a fragment's rows: in the buckets of a hash of these keys. */
export interface Placement {
  /** For each argument of the hash, its type, and the fields that hold its value. */
  readonly keys: readonly { readonly type: string; readonly fields: readonly Field[] }[];
  readonly bucketing: Bucketing;
  /** The stages whose hot buckets may be divided, which would part rows with the same key. */
  readonly divisible: readonly Output[];
  /** Rows with a NULL key may be in any bucket. */
  readonly scattersNulls: boolean;
}

/** The same rows, if those that agree on these fields are in one task already. `moved` is what a shuffle would take. */
export function alreadyTogether(
  rows: Fragment,
  fields: readonly Field[],
  moved: Estimate,
  stages: Stages,
): Fragment | undefined {
  const ranged = fields.map((field) => inRanges(rows, field)).find(Boolean);
  if (ranged && (isKeptTogether(rows) || moved.likely >= moved.most * LEAST_MOVED)) return keptTogether(ranged);
  const { placement } = rows;
  if (!placement || placement.scattersNulls) return undefined;
  const hashed = placement.keys.flatMap((key) => key.fields.find((field) => fields.includes(field)) ?? []);
  return hashed.length === placement.keys.length ? undivided(rows, placement, hashed, stages) : undefined;
}

/** Those of a join's keys by which one side is placed already, in the order of its hash. */
export function placedKeys(
  { placement }: Fragment,
  which: 'left' | 'right',
  keys: readonly Equality[],
): Equality[] | undefined {
  const found = placement?.keys.flatMap(({ type, fields }) => {
    const isSame = (key: Equality): boolean =>
      key.type === type && fields.some((field) => field === asField(key[which]));
    return keys.find((key) => isSame(key) && !(key.nullsMatch && placement.scattersNulls)) ?? [];
  });
  return found?.length === placement?.keys.length ? found : undefined;
}

/** The same rows with every bucket kept whole. Undefined if one is hot: it is better divided, and shuffled again. */
export function undivided(
  rows: Fragment,
  placement: Placement,
  keys: readonly Field[],
  stages: Stages,
): Fragment | undefined {
  const hotRows = placement.divisible.map((output) => stages.hotRows(output));
  if (hotRows.some(Boolean)) return undefined;
  const reasons = [`Rows are already spread by ${namesOf(keys)}, so they are not shuffled again.`];
  const inputs = rows.inputs.map((input) =>
    input.spread === 'divisible' ? { ...input, spread: 'partition' as const } : input,
  );
  return { ...noting(rows, { reasons }), inputs, placement: { ...placement, divisible: [] } };
}
