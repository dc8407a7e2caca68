import { FanjoinError } from '../engine/errors.ts';
import { checkTable } from '../engine/job/check.ts';
import { databaseMemory, MACHINE_SHARE } from '../engine/schedule/sizing.ts';
import { compactTable } from '../engine/sinks/iceberg/compact.ts';
import { formatBytes, plural } from '../engine/units.ts';
import { localEnvironment } from '../statemachine/run-locally.ts';

export interface CompactFlags {
  readonly catalog?: string;
  readonly table?: string;
  readonly keep?: string;
}

const UNIT_MS: Readonly<Record<string, number>> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

export async function compact(path: string | undefined, { catalog, table, keep }: CompactFlags): Promise<void> {
  if (path === undefined ? !catalog || !table : catalog || table) {
    throw new FanjoinError('job', 'Name the table by its folder, or by --catalog and --table.');
  }
  const spec = checkTable({ path, catalog, table }, 'compact', process.cwd());
  const { cores, memoryBytes } = localEnvironment({}).platform;
  const { merged, written, expiry } = await compactTable(
    { ...spec, path: spec.path[0] },
    {
      keepMs: keep === undefined ? undefined : millisecondsOf(keep),
      threads: cores,
      memoryBytes: databaseMemory(memoryBytes * MACHINE_SHARE),
    },
  );
  console.log(merged > 0 ? `Merged ${plural(merged, 'file')} into ${written}.` : 'No files to merge.');
  const deleted = `${plural(expiry.files, 'file')} (${formatBytes(expiry.bytes)})`;
  console.log(`Expired ${plural(expiry.snapshots, 'snapshot')}, and deleted ${deleted}.`);
}

function millisecondsOf(duration: string): number {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?)([smhd])$/.exec(duration === '0' ? '0s' : duration) ?? [];
  if (amount === undefined)
    throw new FanjoinError('job', `--keep must be a time such as 30d or 12h, not "${duration}".`);
  return Number(amount) * (UNIT_MS[unit] as number);
}
