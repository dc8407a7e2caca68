import { digest } from '../../digest.ts';
import type { Column } from '../../model/column.ts';
import { BUCKET, type Spread, type Stage, type StageSize } from '../../model/stage.ts';
import { MB, sum } from '../../units.ts';
import { bytesOf, type Estimate } from '../algebra/estimate.ts';
import { columnsOf, type Expression, type Field, sql, textOf, unique } from '../algebra/expression.ts';
import type { Common } from '../algebra/relation.ts';
import { type Bucketing, bucketsFor } from '../buckets.ts';
import type { PlanSettings, Query } from '../query.ts';
import { Unsupported } from '../unsupported.ts';
import { type Fragment, from, type Input, isSpread, over, reading, selectList, statementOf } from './fragment.ts';

/** A table this small is read by every task that needs it, with no stage of its own. */
const READ_DIRECTLY_BYTES = 8 * MB;
/** A bucket is hot when it has this many rows, and this many times its share. */
const HOT = { rows: 20_000, share: 2 };
const CANNOT_BE_SHUFFLED = /\b(VARIANT|AGGREGATE_STATE)\b/;

/** A finished stage, with the fields that its columns hold. */
export interface Output {
  readonly stage: Stage;
  readonly inputs: readonly Input[];
  readonly fields: readonly Field[];
  readonly bucketing?: Bucketing;
}

export interface Routing extends Bucketing {
  /** Gives each row's bucket. */
  readonly expression: Expression;
  readonly after?: readonly string[];
}

/** The stages of a plan so far, and the ways in which rows move from one to the next. */
export class Stages {
  readonly outputs = new Map<string, Output>();
  readonly awaits = new Set<string>();
  /** The stages that are there only to be copied to every task. */
  readonly broadcasts = new Set<string>();
  readonly commons = new Map<Common, Fragment>();
  readonly settings: PlanSettings;
  readonly #sizes: Query['sizes'];

  /** With `oneTask`, tables are read whole, so rows never have to move. */
  constructor(
    { settings, sizes }: Query,
    readonly oneTask: boolean,
  ) {
    this.settings = settings;
    this.#sizes = sizes;
  }

  /** Ends a fragment in a stage that others read. */
  add(fragment: Fragment, rows: Estimate, routing?: Routing): Output {
    const { fields } = fragment;
    const odd = fields.find(({ type }) => CANNOT_BE_SHUFFLED.test(type));
    if (odd) throw new Unsupported(`the type of ${odd.name}, ${odd.type}, which cannot pass between tasks`);
    if (!routing) return this.finish(fragment, columnsOf(fields), rows);
    const routed = sql`SELECT ${selectList(fields)}, CAST(${routing.expression} AS INTEGER) AS ${BUCKET} FROM ${from(fragment)}`;
    return this.finish(over([fragment], routed, fields), columnsOf(fields), rows, routing);
  }

  finish(fragment: Fragment, columns: readonly Column[], rows: Estimate, routing?: Routing): Output {
    const { reasons, choices, fields, ordered, volatile, mayMultiply } = fragment;
    const inputs = fragment.inputs.map(({ name, from, spread }) => ({ name, from, spread }));
    const joinsAsWritten = inputs.length > 2 && !mayMultiply;
    const work = { kind: 'sql', sql: statementOf(fragment), ordered, volatile, joinsAsWritten } as const;
    const { buckets, after } = routing ?? {};
    const id = digest([inputs, work, columns, buckets]);
    const likely = { rows: Math.ceil(rows.likely), bytes: bytesOf(rows.likely, fields) };
    const sizes = { estimatedBytes: bytesOf(rows.most, fields), likely };
    const stage = { id, title: titleOf(fragment), reasons, choices, inputs, work, columns, buckets, after, ...sizes };
    const output = { stage, inputs: fragment.inputs, fields, bucketing: routing };
    this.outputs.set(id, output);
    return output;
  }

  read({ stage, fields, bucketing }: Output, spread: Spread): Fragment {
    const name = `${spread}#${stage.id.slice(0, 12)}`;
    const input = { name, from: { stage: stage.id }, spread, columns: stage.columns, bytes: stage.estimatedBytes };
    const choices = spread === 'partition' || spread === 'divisible' ? bucketing?.choices : [];
    return reading(input, fields, ({ id }) => id, { choices });
  }

  /** All the rows in one task. */
  gather(fragment: Fragment, rows: Estimate): Fragment {
    return isSpread(fragment) ? this.read(this.add(fragment, rows), 'whole') : fragment;
  }

  /** All the rows in every task. */
  broadcast(fragment: Fragment, rows: Estimate): Fragment {
    const tables = fragment.inputs.filter((input) => 'table' in input.from);
    const isCheap = sum(tables, ({ bytes }) => bytes) <= READ_DIRECTLY_BYTES;
    const isFree = fragment.inputs.every((input) => tables.includes(input) || input.spread === 'whole');
    if (fragment.repeatable && isCheap && isFree) {
      return { ...fragment, inputs: fragment.inputs.map((input) => ({ ...input, spread: 'whole' })) };
    }
    const output = this.add(fragment, rows);
    this.broadcasts.add(output.stage.id);
    return this.read(output, 'whole');
  }

  /** The rows that agree on `keys` in the same task. */
  shuffle(fragment: Fragment, rows: Estimate, keys: readonly Expression[]): Fragment {
    if (!isSpread(fragment) || keys.length === 0) return this.gather(fragment, rows);
    return this.read(this.bucket(fragment, rows, keys), 'partition');
  }

  bucket(fragment: Fragment, rows: Estimate, keys: readonly Expression[]): Output {
    const bucketing = bucketsFor(bytesOf(rows.most, fragment.fields), textOf(sql`${keys}`), this.settings);
    return this.add(fragment, rows, { ...bucketing, expression: hashBucket(keys, bucketing.buckets) });
  }

  /** A stage's real size. Until it is known, the plan awaits it. */
  sizeOf({ stage }: Output): StageSize | undefined {
    const size = this.#sizes[stage.id];
    if (!size) this.awaits.add(stage.id);
    return size;
  }

  /** The rows of a stage's fullest bucket if that is hot, or else 0. Undefined until its size is known. */
  hotRows(output: Output): number | undefined {
    const size = this.sizeOf(output);
    if (!size) return undefined;
    const { rows, largestBucketRows = 0 } = size;
    const isHot = largestBucketRows >= Math.max(HOT.rows, (rows / (output.stage.buckets ?? 1)) * HOT.share);
    return isHot ? largestBucketRows : 0;
  }
}

/** Hashed twice, because a reducer's own hash tables use the bits of the first and would be left half empty. */
export function hashBucket(keys: readonly Expression[], buckets: number): Expression {
  return sql`hash(hash(${keys})) % ${buckets}`;
}

function titleOf({ steps, inputs }: Fragment): string {
  const tables = unique(inputs.flatMap(({ from }) => ('table' in from ? [from.table] : [])));
  return steps.join(', ') || (tables.length > 0 ? `read ${tables.join(' and ')}` : 'select');
}
