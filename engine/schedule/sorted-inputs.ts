import { literal } from '../duckdb/sql-text.ts';
import { known } from '../errors.ts';
import type { Block } from '../formats/format.ts';
import type { Stage } from '../model/stage.ts';
import { blocksOf, scanOfAll } from './blocks.ts';
import { NULLS, rangeShares, type Zone } from './key-ranges.ts';
import type { RunContext } from './ledger.ts';
import type { Share } from './share.ts';
import { splitSizeOf } from './splits.ts';

/** Advance reads the footer of each, which for more would take longer than a shuffle. */
const MOST_FILES = 500;

/** The shares of a stage's inputs that are spread by range. Undefined if their files are not in order after all. */
export async function sortedShares(stage: Stage, context: RunContext): Promise<Share[] | undefined> {
  const read = [];
  for (const { name, from, key } of stage.inputs) {
    if (!key || !('table' in from)) continue;
    const scan = await scanOfAll(from, context);
    const type = scan.columns.find((column) => column.name === key.column)?.rule.type;
    // A column that a folder's name gives, even in part, is not what the footers describe.
    if (!type || scan.constants.some(({ name }) => name === key.column) || scan.extents.length > MOST_FILES)
      return undefined;
    const blocks = await blocksOf(scan, key.column, context);
    if (blocks.some((block) => !block.key)) return undefined;
    read.push({ name, ...key, scan, type, blocks, size: splitSizeOf(stage, from, context.ledger.head) });
  }
  if (!read[0]) return [];
  const texts = read.flatMap(({ blocks }) => blocks.flatMap(({ key }) => key?.bounds ?? []));
  const order = await orderOf(texts, read[0].type, context);
  if (!order) return undefined;
  const inputs = read.map((input) => ({
    ...input,
    zones: input.blocks.flatMap((block) => zonesOf(block, order.positions)),
  }));
  return rangeShares(inputs, order.bounds, Math.max(...read.map(({ size }) => size)));
}

/** Each text's position among the values, and each position's value as SQL. Undefined if one is no such value. */
async function orderOf(
  texts: readonly string[],
  type: string,
  { session }: RunContext,
): Promise<{ positions: Map<string, number>; bounds: string[] } | undefined> {
  // Whole numbers may be of several widths.
  const isWhole = /INT/.test(type);
  const rows = await session.all<{ text: string; position: number | null }>(
    `SELECT text, CASE WHEN value IS NOT NULL THEN dense_rank() OVER (ORDER BY value)::INTEGER - 1 END AS position
     FROM (SELECT text, TRY_CAST(text AS ${isWhole ? 'HUGEINT' : type}) AS value FROM unnest($1::JSON::VARCHAR[]) AS t(text))`,
    [JSON.stringify([...new Set(texts)])],
  );
  const [positions, bounds] = [new Map<string, number>(), [] as string[]];
  for (const { text, position } of rows) {
    if (position === null) return undefined;
    positions.set(text, position);
    bounds[position] = isWhole ? BigInt(text).toString() : literal(text);
  }
  return { positions, bounds };
}

function zonesOf({ key, ...block }: Block, positions: ReadonlyMap<string, number>): Zone[] {
  const [low, high] = key?.bounds?.map((text) => known(positions.get(text))) ?? [];
  return [
    ...(low === undefined || high === undefined ? [] : [{ ...block, low, high }]),
    ...(key?.hasNulls ? [{ ...block, low: NULLS, high: NULLS }] : []),
  ];
}
