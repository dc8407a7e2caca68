import { readdirSync, readFileSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { scratchPrefix } from '../engine/duckdb/scratch.ts';
import { KB, sum } from '../engine/units.ts';

const TICKS_PER_SECOND = 100;
const BLOCK_BYTES = 512;

/** What a running process has used so far. */
export interface Footprint {
  readonly pid: number;
  readonly cpuSeconds: number;
  readonly peakBytes: number;
}

/** Of a process and its descendants. */
export function footprintsOf(pid: number): Footprint[] {
  const peakBytes = Number(/VmHWM:\s*(\d+)/.exec(proc(`${pid}/status`))?.[1]) * KB;
  if (!peakBytes) return [];
  const children = proc(`${pid}/task/${pid}/children`).match(/\d+/g) ?? [];
  return [{ pid, cpuSeconds: cpuSeconds(pid, 'own'), peakBytes }, ...children.map(Number).flatMap(footprintsOf)];
}

/** Of the children that this process has waited for. */
export function childCpuSeconds(): number {
  return cpuSeconds(process.pid, 'children');
}

export function scratchBytes(pid: number): number {
  const folders = readdirSync(tmpdir()).filter((name) => name.startsWith(scratchPrefix(pid)));
  return sum(folders, (name) => {
    const folder = join(tmpdir(), name);
    try {
      const files = readdirSync(folder, { recursive: true, encoding: 'utf8' });
      return sum(files, (file) => statSync(join(folder, file)).blocks * BLOCK_BYTES);
    } catch {
      // A task has just ended, and taken its files with it.
      return 0;
    }
  });
}

function cpuSeconds(pid: number, whose: 'own' | 'children'): number {
  const fields = proc(`${pid}/stat`).split(') ').at(-1)?.split(' ') ?? [];
  const start = whose === 'own' ? 11 : 13;
  return sum(fields.slice(start, start + 2), Number) / TICKS_PER_SECOND;
}

function proc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, 'utf8');
  } catch {
    return '';
  }
}
