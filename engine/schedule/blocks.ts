import { digest } from '../digest.ts';
import { known } from '../errors.ts';
import type { Block } from '../formats/format.ts';
import { formatOf } from '../formats/registry.ts';
import type { Scan } from '../model/scan.ts';
import type { TableRead } from '../model/table.ts';
import { planScans } from '../tables/index.ts';
import type { Head } from './head.ts';
import type { RunContext } from './ledger.ts';

/** One scan of all the files that may have a wanted row. */
export async function scanOfAll(read: TableRead, context: RunContext): Promise<Scan> {
  const { ledger } = context;
  const table = known(ledger.head.tables[read.table]);
  return known((await planScans(table, await ledger.snapshot(read.table), read, Infinity, context))[0]);
}

/** The blocks of such a scan, with the bounds of `key`. The ledger keeps them, so each footer is read once in a run. */
export async function blocksOf(scan: Scan, key: string | undefined, context: RunContext): Promise<readonly Block[]> {
  const { ledger } = context;
  const bounds = tellingBounds(scan, ledger.head);
  const id = digest([scan, key]);
  const kept = ledger.head.blocks[id];
  if (kept) return ledger.get(kept);
  const blocks = known(await (await formatOf(scan.settings).open()).blocks?.({ ...scan, bounds }, key, context));
  ledger.head.blocks[id] = await ledger.put(blocks);
  return blocks;
}

/** Those of a scan's bounds that are likely to exclude a block. */
export function tellingBounds({ settings, columns, bounds = [] }: Scan, { tables }: Head): NonNullable<Scan['bounds']> {
  const clustered = known(tables[settings.table]).columns.flatMap(({ name, clustered }) => (clustered ? name : []));
  return bounds.filter(({ column }) => clustered.includes(known(columns[column]).name));
}
