import { digest } from '../digest.ts';
import { FanjoinError, known } from '../errors.ts';
import { type Extent, isWhole, ownsBlock, type Scan } from '../model/scan.ts';
import type { Stage } from '../model/stage.ts';
import type { TableRead } from '../model/table.ts';
import { SMALL_SHARE } from '../plan/index.ts';
import { AWS, storageOf } from '../receipt/aws-model.ts';
import { planScans } from '../tables/index.ts';
import { weightOf } from '../tables/plan-scans.ts';
import { SAMPLED_FILES } from '../tables/sample.ts';
import { formatBytes, formatCount, sum } from '../units.ts';
import { blocksOf, scanOfAll, tellingBounds } from './blocks.ts';
import type { Head } from './head.ts';
import { asksToFanOut } from './job-plan.ts';
import type { RunContext } from './ledger.ts';
import { defaultSplitSize, hugeSplitSize, LARGEST_SPLIT, MAX_STAGE_TASKS, widenedSplitSize } from './sizing.ts';

/** Every mapper pays again for what is broadcast to it, so a large broadcast calls for fewer, larger splits. */
const BROADCAST_FACTOR = 16;

/** A scan per mapper of a table that the stage reads by split. */
export async function splitScans(stage: Stage, read: TableRead, context: RunContext): Promise<Scan[]> {
  const { head } = context.ledger;
  const { name, bytes } = known(head.tables[read.table]);
  const size = splitSizeOf(stage, read, head);
  if (read.prefix !== undefined && read.prefix !== Number.MAX_SAFE_INTEGER) return scansOf(read, size, context);
  if (bytes / size > MAX_STAGE_TASKS) {
    throw new FanjoinError(
      'job',
      `Table ${name} is ${formatBytes(bytes)}, which is ${formatCount(bytes / size)} splits of ${formatBytes(size)}. ` +
        `A stage has at most ${formatCount(MAX_STAGE_TASKS)} tasks: raise splitSize.`,
    );
  }
  // What a mapper writes is held on its disk and shuffled as one object, so it must not be much.
  const uncut =
    !read.prefix && prefersInPlace(stage, head) && stage.estimatedBytes <= Math.max(LARGEST_SPLIT, bytes * SMALL_SHARE);
  const scans = await withoutEmptySplits(await scansOf({ ...read, uncut }, size, context), read, context);
  return size > LARGEST_SPLIT || read.widening ? joinFiles(scans, size) : scans;
}

export function splitSizeOf(stage: Stage, { table, widening = 1 }: TableRead, head: Head): number {
  const { job } = head.request;
  const { bytes } = known(head.tables[table]);
  const usual = defaultSplitSize(Math.max(bytes, BROADCAST_FACTOR * broadcastBytes(stage, head)), asksToFanOut(job));
  const size = job.splitSize ?? Math.max(usual, hugeSplitSize(bytes, mostMappers(stage, head)));
  return widenedSplitSize(size, widening, bytes);
}

/** Where a few sorted files are cut into many splits, their footers may show that most have no wanted row. */
async function withoutEmptySplits(scans: Scan[], read: TableRead, context: RunContext): Promise<Scan[]> {
  if (!scans[0] || tellingBounds(scans[0], context.ledger.head).length === 0) return scans;
  const paths = new Set(scans.flatMap(({ extents }) => extents.map(({ path }) => path)));
  if (paths.size > SAMPLED_FILES || scans.length <= paths.size) return scans;
  const scan = await scanOfAll(read, context);
  const blocks = await blocksOf(scan, undefined, context);
  const owns = (extent: Extent): boolean =>
    blocks.some(({ file, start }) => scan.extents[file]?.path === extent.path && ownsBlock(extent, start));
  return scans.filter(({ extents }) => extents.some(owns));
}

/** As many as run at once, or fewer if each would then be read by as many reducers with no merging stage. */
function mostMappers({ buckets = 1 }: Stage, { run }: Head): number {
  const { maxPieces } = storageOf(run.work);
  return Math.min(AWS.concurrency, Math.max(Math.sqrt(maxPieces), maxPieces / buckets));
}

/** Fills large splits with neighbouring files. Some paths always start a split, so that a new file disturbs only a few. */
function joinFiles(scans: readonly Scan[], size: number): Scan[] {
  const joined: Scan[] = [];
  let room = 0;
  for (const scan of scans) {
    const { extents } = scan;
    const weight = sum(extents, weightOf);
    const isJoinable = extents.length === 1 && extents.every(isWhole) && !scan.uncut;
    const last = isJoinable && weight <= room && !digest(extents[0]?.path).endsWith('00') && joined.pop();
    joined.push(last ? { ...last, extents: [...last.extents, ...extents] } : scan);
    room = isJoinable ? (last ? room : size) - weight : 0;
  }
  return joined;
}

/** One scan of all that the stage reads of a table. */
export function wholeScan(stage: Stage, read: TableRead, context: RunContext): Promise<Scan> {
  return scanOfAll({ ...read, uncut: prefersInPlace(stage, context.ledger.head) }, context);
}

async function scansOf(read: TableRead, splitSize: number, context: RunContext): Promise<Scan[]> {
  const { ledger } = context;
  return planScans(known(ledger.head.tables[read.table]), await ledger.snapshot(read.table), read, splitSize, context);
}

/**
 * On one machine, cutting a file gains nothing: DuckDB's threads share it out themselves, with no copy and one hash
 * table, and when it changes all its splits are redone anyway.
 */
function prefersInPlace({ id }: Stage, { settings, entries }: Head): boolean {
  return !settings.fanOut && settings.machineBytes !== undefined && !entries[id]?.cutsFiles;
}

function broadcastBytes(stage: Stage, { tables, plan }: Head): number {
  return sum(stage.inputs, ({ from, spread }) => {
    if (spread !== 'whole') return 0;
    if ('table' in from) return known(tables[from.table]).textBytes;
    return known(plan?.stages.find(({ id }) => id === from.stage)).estimatedBytes;
  });
}
