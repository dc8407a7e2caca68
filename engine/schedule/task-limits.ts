import { scanBytes } from '../model/scan.ts';
import { isOneTask } from '../model/stage.ts';
import { type Task, tableInputs } from '../model/task.ts';
import type { TaskLimits } from '../task/execute.ts';
import { MB, sum } from '../units.ts';
import type { Head } from './head.ts';
import { databaseMemory, MACHINE_SHARE, TASK_MEMORY } from './sizing.ts';
import type { MissingTask } from './survey.ts';

/** Files differ in size, so a task that has whole ones gets threads to spare, for when the others have finished. */
const SPARE_THREADS = 2;
/** Each of DuckDB's threads has buffers and hash tables of its own. */
const BYTES_PER_THREAD = 64 * MB;

/**
 * What each of a turn's tasks may use. A Lambda task has its function to itself. Local ones share the machine, and one
 * that runs alone gets all of it.
 */
export function taskLimits(
  { platform, request }: Head,
  tasks: readonly MissingTask[],
  concurrency: number,
): (task: MissingTask) => TaskLimits {
  const { kind, cores, memoryBytes } = platform;
  if (kind === 'lambda') return () => ({ threads: cores, memoryBytes: databaseMemory(memoryBytes) });
  const atOnce = Math.min(concurrency, tasks.length);
  const available = memoryBytes * MACHINE_SHARE;
  const usual = atOnce === 1 ? available : Math.min(TASK_MEMORY, available / atOnce);
  const bytesOf = ({ spec }: Task): number => sum(tableInputs(spec), ({ scan }) => scanBytes(scan));
  const total = sum(tasks, bytesOf);
  return (task) => {
    const readsWhole = isOneTask(task.stage) || tableInputs(task.spec).some(({ scan }) => scan.uncut);
    const share = readsWhole && total > 0 ? bytesOf(task) / total : 0;
    const forItsSize = Math.min(cores, Math.ceil(cores * share * SPARE_THREADS));
    const memory = databaseMemory(request.job.memory ?? Math.max(usual, available * share));
    const threads = Math.min(Math.max(cores / atOnce, forItsSize), memory / BYTES_PER_THREAD);
    return { threads: Math.max(1, Math.floor(threads)), memoryBytes: memory };
  };
}
