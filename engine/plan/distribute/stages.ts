import { digest } from '../../digest.ts';
import { known } from '../../errors.ts';
import type { Column } from '../../model/column.ts';
import { BUCKET, bucketOfKeys, type KeyValues, type Spread, type Stage, type StageSize } from '../../model/stage.ts';
import { sum } from '../../units.ts';
import { bytesOf, cautiously, type Estimate, estimate } from '../algebra/estimate.ts';
import { asField, columnsOf, type Expression, type Field, sql, textOf, unique } from '../algebra/expression.ts';
import type { Common, Join, Rel } from '../algebra/relation.ts';
import { type Bucketing, bucketsFor } from '../buckets.ts';
import { type Limits, limitsOf } from '../limits.ts';
import type { PlanSettings, Query } from '../query.ts';
import { Unsupported } from '../unsupported.ts';
import {
  type Fragment,
  from,
  type Input,
  isSpread,
  over,
  reading,
  readWhole,
  selectList,
  statementOf,
} from './fragment.ts';
import type { KeyFilter } from './key-filter.ts';
import { mayRenumber, renumbered } from './renumber.ts';
import { RunningEstimates } from './running-estimates.ts';
import { withWiderSplits } from './wider-splits.ts';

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
}

/** A stage's output before compression: its real size, or until then the likely one. */
export interface Measurement {
  readonly rows: number;
  readonly bytes: number;
  readonly isReal: boolean;
}

/**
 * The stages of a plan so far, and the ways in which rows move from one to the next.
 *
 * A plan may ask for a stage's real size. Until that is known it goes on with an estimate, and every stage that the
 * answer could change either reads that stage or is planned `waiting` for it. So no stage that has run is thrown away.
 */
export class Stages {
  readonly outputs = new Map<string, Output>();
  /** The stages that are there only to be copied to every task. */
  readonly broadcasts = new Set<string>();
  readonly commons = new Map<Common, { readonly rows: Fragment; readonly awaits: readonly string[] }>();
  readonly keyFilters = new Map<Rel, readonly KeyFilter[]>();
  readonly rows = new RunningEstimates();
  readonly settings: PlanSettings;
  readonly limits: Limits;
  /** The job leaves it to real sizes how many tasks read a stage. */
  readonly adapts: boolean;
  /** The most bytes that a join would shuffle if its smaller side were not to turn out small. */
  bytesAtRisk = 0;
  readonly #sizes: Query['sizes'];
  readonly #measurements = new Map<Output, Measurement>();
  readonly #uses = new Map<Output, number>();
  readonly #mayRenumber: boolean;
  /** The stages whose size has been asked for in vain, in the order of asking. */
  readonly #awaited: string[] = [];
  #after: readonly string[] = [];

  /** With `oneTask`, tables are read whole, so rows never have to move. */
  constructor(
    query: Query,
    readonly oneTask: boolean,
  ) {
    const { settings, sizes } = query;
    this.#mayRenumber = mayRenumber(query);
    this.settings = settings;
    this.limits = limitsOf(settings);
    this.adapts = !oneTask && settings.strategy === 'auto' && settings.partitions === undefined;
    this.#sizes = sizes;
  }

  /** A point in the planning, for `awaitedSince`. */
  mark(): number {
    return this.#awaited.length;
  }

  awaitedSince(mark: number): string[] {
    return unique(this.#awaited.slice(mark));
  }

  awaitAgain(ids: readonly string[]): void {
    this.#awaited.push(...ids);
  }

  /** The stages that `plan` adds wait for these. */
  waiting<T>(awaited: readonly string[], plan: () => T): T {
    const before = this.#after;
    this.#after = unique([...before, ...awaited]);
    const planned = plan();
    this.#after = before;
    return planned;
  }

  /** Ends a fragment in a stage that others read. */
  add(fragment: Fragment, rows: Estimate, routing?: Routing): Output {
    const { fields } = fragment;
    const odd = fields.find(({ type }) => CANNOT_BE_SHUFFLED.test(type));
    if (odd) throw new Unsupported(`the type of ${odd.name}, ${odd.type}, which cannot pass between tasks`);
    // By position, so that a stage is the same for every part of the query that wants its rows.
    const columns = columnsOf(fields).map(({ type }, position) => ({ name: columnAt(position), type }));
    if (!routing) return this.finish(fragment, columns, rows);
    const routed = sql`SELECT ${selectList(fields)}, CAST(${routing.expression} AS INTEGER) AS ${BUCKET} FROM ${from(fragment)}`;
    return this.finish(over([fragment], routed, fields), columns, rows, routing);
  }

  finish(given: Fragment, columns: readonly Column[], rows: Estimate, routing?: Routing): Output {
    const fragment = this.adapts ? withWiderSplits(given, this.limits) : given;
    const { reasons, fields, ordered, volatile } = fragment;
    const written = { sql: statementOf(fragment), inputs: fragment.inputs };
    const { sql, inputs: read } = this.#mayRenumber && !volatile ? renumbered(written) : written;
    const inputs = read.map(({ name, from, spread, key }) => ({ name, from, spread, key }));
    const joinsAsWritten = keepsJoinOrder(fragment);
    const work = { kind: 'sql', sql, ordered, volatile, joinsAsWritten } as const;
    const buckets = routing?.buckets;
    const id = digest([inputs, work, columns, buckets]);
    const twin = this.outputs.get(id)?.stage;
    const choices = unique([...(twin?.choices ?? []), ...fragment.choices]);
    const likely = { rows: Math.ceil(rows.likely), bytes: bytesOf(rows.likely, fields) };
    const own = {
      title: titleOf(fragment),
      reasons,
      after: this.#after,
      estimatedBytes: bytesOf(rows.most, fields),
      likely,
    };
    const stage = { id, inputs, work, columns, buckets, ...own, ...twin, choices };
    const output = { stage, inputs: read, fields, bucketing: routing };
    this.outputs.set(id, output);
    return output;
  }

  read(output: Output, spread: Spread): Fragment {
    const { stage, fields, bucketing } = output;
    // Two uses of one stage may be shared out differently, as the sides of a join are when a bucket is divided.
    if (!this.#uses.has(output)) this.#uses.set(output, this.#uses.size);
    const use = spread === 'whole' ? `all of ${stage.id.slice(0, 12)}` : `${spread} rows#${this.#uses.get(output)}`;
    const { rows = Infinity, bytes = stage.estimatedBytes } = this.#measurements.get(output) ?? {};
    const input = { name: use, from: { stage: stage.id }, spread, columns: stage.columns, bytes, rows };
    const choices = spread === 'partition' || spread === 'divisible' ? bucketing?.choices : [];
    return reading(input, fields, (field) => columnAt(fields.indexOf(field)), { choices });
  }

  /** The values of a field in a stage that `askForValues` was called for, if they are known. */
  valuesOf(output: Output, field: Field): KeyValues | undefined {
    return this.sizeOf(output)?.values?.[columnAt(output.fields.indexOf(field))];
  }

  /** By `spread`, unless it turns out tiny: then one task reads it, and does all that follows without another stage. */
  readStored(output: Output, spread: Spread = 'split'): Fragment {
    const isTiny = this.adapts && this.measure(output).bytes <= this.limits.tinyBytes;
    return this.read(output, isTiny ? 'whole' : spread);
  }

  /** All the rows in one task. */
  gather(fragment: Fragment, rows: Estimate): Fragment {
    return isSpread(fragment) ? this.read(this.add(fragment, rows), 'whole') : fragment;
  }

  /** Every task that needs its rows can compute them, with no stage of their own. */
  isCheapToRepeat({ repeatable, inputs }: Fragment, mostBytes = this.limits.tinyBytes): boolean {
    const needsNoShare = inputs.every(({ from, spread }) => 'table' in from || spread === 'whole');
    return repeatable && needsNoShare && sum(inputs, ({ bytes }) => bytes) <= mostBytes;
  }

  /** All the rows in every task. */
  broadcast(fragment: Fragment, rows: Estimate): Fragment {
    if (this.isCheapToRepeat(fragment)) return readWhole(fragment);
    const output = this.add(fragment, rows);
    this.broadcasts.add(output.stage.id);
    return this.read(output, 'whole');
  }

  /** Has a stage's size come with the values of these fields. */
  askForValues(output: Output, fields: readonly Field[]): void {
    const { stage } = known(this.outputs.get(output.stage.id));
    const asked = fields.map((field) => columnAt(output.fields.indexOf(field)));
    const keyColumns = unique([...(stage.keyColumns ?? []), ...asked]);
    if (keyColumns.length > 0) this.outputs.set(stage.id, { ...output, stage: { ...stage, keyColumns } });
  }

  /** Notes that one side of a join has been stored in the hope of broadcasting it. */
  noteSides({ stage }: Output, { left, right }: Join): void {
    const bytes = [left, right].map((side) => bytesOf(estimate(side).most, side.fields));
    if (stage.estimatedBytes <= this.limits.broadcastBytes) this.broadcasts.add(stage.id);
    if (Math.min(...bytes) > this.limits.broadcastBytes) this.bytesAtRisk = Math.max(this.bytesAtRisk, ...bytes);
  }

  /** The rows that agree on `keys` in the same task. */
  shuffle(fragment: Fragment, rows: Estimate, keys: readonly Expression[]): Fragment {
    const isTiny = (count: number): boolean => this.adapts && bytesOf(count, fragment.fields) <= this.limits.tinyBytes;
    if (!isSpread(fragment) || keys.length === 0 || isTiny(rows.most)) return this.gather(fragment, rows);
    // Each bucket costs every task a file, so rows that are likely to be few get buckets only if they turn out many.
    const given = isTiny(cautiously(rows)) ? this.readStored(this.add(fragment, rows)) : fragment;
    return isSpread(given) ? this.readBuckets(this.bucket(given, rows, keys), keys) : given;
  }

  /** A stage that `bucket` has made with these keys. */
  readBuckets(output: Output, keys: readonly Expression[]): Fragment {
    const rows = this.readStored(output, 'partition');
    const fields = keys.flatMap((key) => asField(key) ?? []);
    if (!isSpread(rows) || fields.length < keys.length) return rows;
    const hashed = fields.map((field) => ({ type: field.type, fields: [field] }));
    return {
      ...rows,
      placement: { keys: hashed, bucketing: known(output.bucketing), divisible: [], scattersNulls: false },
    };
  }

  bucket(fragment: Fragment, rows: Estimate, keys: readonly Expression[]): Output {
    const bucketing = bucketsFor(bytesOf(cautiously(rows), fragment.fields), textOf(sql`${keys}`), this.settings);
    return this.add(fragment, rows, { ...bucketing, expression: hashBucket(keys, bucketing.buckets) });
  }

  /** A stage's real size. Until it is known, the plan awaits it. */
  sizeOf({ stage }: Output): StageSize | undefined {
    const size = this.#sizes[stage.id];
    if (!size) this.#awaited.push(stage.id);
    return size;
  }

  measure(output: Output): Measurement {
    const size = this.sizeOf(output);
    const { rows = 0, bytes = 0 } = size ?? output.stage.likely ?? {};
    const measurement = { rows, bytes: Math.max(bytes, bytesOf(rows, output.fields)), isReal: size !== undefined };
    this.#measurements.set(output, measurement);
    return measurement;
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

export function hashBucket(keys: readonly Expression[], buckets: number): Expression {
  const texts = keys.map((key) => textOf(key));
  return { parts: [bucketOfKeys(texts, buckets)], volatile: keys.some(({ volatile }) => volatile) };
}

/** DuckDB cannot count the rows of a text, nor those of a part of a Parquet file, so its own order is then a guess. */
function keepsJoinOrder(fragment: Fragment): boolean {
  const { inputs, mayMultiply, hasOneSidedJoin } = fragment;
  const readsPart = inputs.some(({ from, spread }) => 'table' in from && spread !== 'whole');
  return (
    inputs.length > 2 && !mayMultiply && (inputs.some((input) => input.isUncounted) || (readsPart && !hasOneSidedJoin))
  );
}

function columnAt(position: number): string {
  return `c${position}`;
}

function titleOf({ steps, inputs }: Fragment): string {
  const tables = unique(inputs.flatMap(({ from }) => ('table' in from ? [from.table] : [])));
  return steps.join(', ') || (tables.length > 0 ? `read ${tables.join(' and ')}` : 'select');
}
