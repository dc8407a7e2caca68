import { identifier, isWholeType, literal } from '../duckdb/sql-text.ts';
import { known } from '../errors.ts';
import type { Block } from '../formats/format.ts';
import { groupBy } from '../lists.ts';
import type { Extent, Scan } from '../model/scan.ts';
import type { RangeKey, Stage } from '../model/stage.ts';
import type { TableRead } from '../model/table.ts';
import { blocksOf, scanOfAll } from './blocks.ts';
import { cutIntoRanges, halvesOf, type KeyRange, NULLS, type Zone } from './key-ranges.ts';
import type { RunContext } from './ledger.ts';
import type { Share } from './share.ts';
import { splitSizeOf } from './splits.ts';

/** Advance reads the footer of each, which for more would take longer than a shuffle. */
const MOST_FILES = 500;

interface SortedInput extends RangeKey {
  readonly name: string;
  readonly type: string;
  /** Of all its files. */
  readonly scan: Scan;
  readonly blocks: readonly Block[];
}

/** The bounds of some blocks in order: where each one's text comes, and the SQL of the value at each position. */
interface Order {
  readonly positions: ReadonlyMap<string, number>;
  readonly values: readonly string[];
}

/** The shares of a stage's inputs that are spread by range. Undefined if their files are not in order after all. */
export async function rangeShares(stage: Stage, context: RunContext): Promise<Share[] | undefined> {
  const inputs: SortedInput[] = [];
  let size = 0;
  for (const { name, from, key } of stage.inputs) {
    if (!key || !('table' in from)) continue;
    const input = await readSorted(name, from, key, context);
    if (!input) return undefined;
    inputs.push(input);
    size = Math.max(size, splitSizeOf(stage, from, context.ledger.head));
  }
  if (inputs.length === 0) return [];
  const order = await orderOf(inputs, context);
  if (!order) return undefined;
  const zones = inputs.flatMap((input, position) => zonesOf(input, position, order));
  const divisible = inputs.map((input) => input.divisible);
  return cutIntoRanges(zones, divisible, size)?.map((range) => shareOf(range, inputs, order));
}

/** Undefined unless the footers tell the keys of every block. */
async function readSorted(
  name: string,
  read: TableRead,
  key: RangeKey,
  context: RunContext,
): Promise<SortedInput | undefined> {
  const scan = await scanOfAll(read, context);
  const type = scan.columns.find((column) => column.name === key.column)?.rule.type;
  const isInPath = scan.constants.some((column) => column.name === key.column);
  if (!type || isInPath || scan.extents.length > MOST_FILES) return undefined;
  const blocks = await blocksOf(scan, key.column, context);
  return blocks.every((block) => block.key) ? { name, ...key, type, scan, blocks } : undefined;
}

/** Undefined if a bound is no value of the keys' type. */
async function orderOf(inputs: readonly SortedInput[], { session }: RunContext): Promise<Order | undefined> {
  const texts = new Set(inputs.flatMap(({ blocks }) => blocks.flatMap(({ key }) => key?.bounds ?? [])));
  const { type } = known(inputs[0]);
  // Whole numbers may be of several widths.
  const isWhole = isWholeType(type);
  const rows = await session.all<{ text: string; position: number | null }>(
    `SELECT text, CASE WHEN value IS NOT NULL THEN dense_rank() OVER (ORDER BY value)::INTEGER - 1 END AS position
     FROM (SELECT text, TRY_CAST(text AS ${isWhole ? 'HUGEINT' : type}) AS value FROM unnest($1::JSON::VARCHAR[]) AS t(text))`,
    [JSON.stringify([...texts])],
  );
  const order = { positions: new Map<string, number>(), values: [] as string[] };
  for (const { text, position } of rows) {
    if (position === null) return undefined;
    order.positions.set(text, position);
    order.values[position] = isWhole ? BigInt(text).toString() : literal(text);
  }
  return order;
}

function zonesOf({ scan, blocks, dropsNulls }: SortedInput, input: number, { positions }: Order): Zone[] {
  return blocks.flatMap(({ file, start, bytes, key }) => {
    const { path, bytes: fileBytes } = known(scan.extents[file]);
    const spans = [
      key?.bounds?.map((text) => positions.get(text)),
      key?.hasNulls && !dropsNulls ? [NULLS, NULLS] : undefined,
    ];
    return spans.flatMap((span) =>
      span ? { input, path, fileBytes, start, bytes, low: known(span[0]), high: known(span[1]) } : [],
    );
  });
}

function shareOf(range: KeyRange, inputs: readonly SortedInput[], order: Order): Share {
  const scans = [...groupBy(range.zones, ({ input }) => input)].map(([position, zones]) => {
    const { name, scan, column } = known(inputs[position]);
    return [name, { ...scan, extents: extentsOver(zones, scan), where: conditionOf(column, range, order) }];
  });
  return {
    scans: Object.fromEntries(scans),
    divide: () => halvesOf(range)?.map((half) => shareOf(half, inputs, order)),
  };
}

function extentsOver(zones: readonly Zone[], { extents }: Scan): Extent[] {
  const byPath = groupBy(zones, ({ path }) => path);
  return extents.flatMap((extent) => {
    const own = byPath.get(extent.path)?.toSorted((a, b) => a.start - b.start) ?? [];
    const [first, last] = [own[0], own.at(-1)];
    return first && last ? { ...extent, start: first.start, end: last.start + last.bytes } : [];
  });
}

function conditionOf(column: string, { from, below }: KeyRange, { values }: Order): string {
  const key = identifier(column);
  if (from === NULLS) return `${key} IS NULL`;
  const least = from > 0 ? `${key} >= ${values[from]}` : `${key} IS NOT NULL`;
  return below < Infinity ? `${least} AND ${key} < ${values[below]}` : least;
}
