import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { sum } from '../engine/units.ts';
import { childCpuSeconds, type Footprint, footprintsOf, scratchBytes } from './footprint.ts';

const SAMPLE_MS = 50;

/** What /proc tells is 0 where there is none. */
export interface Measurement {
  readonly seconds: number;
  /** Of the process and all that it started. */
  readonly cpuSeconds: number;
  /** The peak resident memory of the largest of those processes. */
  readonly peakBytes: number;
  /** The most that one of them was seen to have in its scratch folder. */
  readonly diskBytes: number;
  readonly stdout: string;
}

/** Times a program from start to exit. */
export async function measure(
  program: string,
  args: readonly string[],
  env: NodeJS.ProcessEnv = {},
): Promise<Measurement> {
  const cpuBefore = childCpuSeconds();
  const startedAt = performance.now();
  const child = spawn(program, args, { env: { ...process.env, ...env }, stdio: ['ignore', 'pipe', 'pipe'] });
  const latest = new Map<number, Footprint>();
  let diskBytes = 0;
  const sampling = setInterval(() => {
    for (const footprint of footprintsOf(child.pid ?? 0)) {
      latest.set(footprint.pid, footprint);
      diskBytes = Math.max(diskBytes, scratchBytes(footprint.pid));
    }
  }, SAMPLE_MS);
  try {
    const exit = once(child, 'exit').then(([status]) => ({ status, seconds: (performance.now() - startedAt) / 1000 }));
    const [{ status, seconds }, stdout, stderr] = await Promise.all([exit, text(child.stdout), text(child.stderr)]);
    if (status !== 0) {
      throw new Error(`${program} ${args.join(' ')} ended with status ${status}:\n${stderr.slice(-4000)}`);
    }
    const footprints = [...latest.values()];
    // The kernel's total leaves out processes that nobody waited for, such as a library's idle workers or Spark's JVM.
    const sampled = sum(footprints, ({ cpuSeconds }) => cpuSeconds);
    const peakBytes = Math.max(0, ...footprints.map((footprint) => footprint.peakBytes));
    return { seconds, cpuSeconds: Math.max(childCpuSeconds() - cpuBefore, sampled), peakBytes, diskBytes, stdout };
  } finally {
    clearInterval(sampling);
  }
}

/** The run whose time is in the middle. */
export function medianOf<T extends Measurement>(runs: readonly T[]): T {
  return runs.toSorted((a, b) => a.seconds - b.seconds)[runs.length >> 1] as T;
}
