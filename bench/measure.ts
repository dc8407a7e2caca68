import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';

const TICKS_PER_SECOND = 100;
const SAMPLE_MS = 50;

export interface Measurement {
  readonly seconds: number;
  /** Of the process and all that it started. From /proc, so 0 where there is none. */
  readonly cpuSeconds: number;
  /** The peak resident memory of the largest of those processes. */
  readonly peakBytes: number;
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
  let peakBytes = 0;
  const sampling = setInterval(() => {
    peakBytes = Math.max(peakBytes, treePeakBytes(String(child.pid)));
  }, SAMPLE_MS);
  try {
    const [[status], stdout, stderr] = await Promise.all([once(child, 'exit'), text(child.stdout), text(child.stderr)]);
    if (status !== 0)
      throw new Error(`${program} ${args.join(' ')} ended with status ${status}:\n${stderr.slice(-4000)}`);
    return {
      seconds: (performance.now() - startedAt) / 1000,
      cpuSeconds: childCpuSeconds() - cpuBefore,
      peakBytes,
      stdout,
    };
  } finally {
    clearInterval(sampling);
  }
}

function childCpuSeconds(): number {
  const [user = 0, system = 0] = proc('self/stat').split(') ').at(-1)?.split(' ').slice(13, 15).map(Number) ?? [];
  return (user + system) / TICKS_PER_SECOND;
}

function treePeakBytes(pid: string): number {
  const own = Number(/VmHWM:\s*(\d+)/.exec(proc(`${pid}/status`))?.[1] ?? 0) * 1024;
  return Math.max(own, ...(proc(`${pid}/task/${pid}/children`).match(/\d+/g) ?? []).map(treePeakBytes));
}

function proc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, 'utf8');
  } catch {
    return '';
  }
}
