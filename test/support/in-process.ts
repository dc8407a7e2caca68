import { checkJob } from '../../engine/job/check.ts';
import { RunResult } from '../../engine/receipt/run-result.ts';
import { advanceRun, finishRun, startRun } from '../../engine/schedule/index.ts';
import { runCall } from '../../engine/task/worker.ts';
import { GB } from '../../engine/units.ts';
import { newRunId } from '../../statemachine/run-locally.ts';
import { folderWith } from './files.ts';

const PLATFORM = { kind: 'local', cores: 1, memoryBytes: 4 * GB, concurrency: 1 };

/**
 * Runs a job through the real Plan, Advance and Publish, with its tasks in this process, so that a test can afford
 * thousands. `tasksRun` counts those that Advance handed out, whether or not their work was kept.
 */
export async function runInProcess(job, options) {
  const { run, tasksRun } = await runUpToPublish(job, options);
  await finishRun(run);
  return { result: await RunResult.open(run), tasksRun };
}

export async function runUpToPublish(job, { work = folderWith() } = {}) {
  const run = { id: newRunId(), work };
  let tasksRun = 0;
  let turn = await startRun(run, { job: checkJob(job, process.cwd()), cache: true, audit: false }, PLATFORM);
  for (; turn.next !== 'done'; turn = await advanceRun(run)) {
    await runCall({ run, turn: turn.id, item: 0, calls: 1, tasks: turn.tasks });
    tasksRun += turn.tasks;
  }
  return { run, tasksRun };
}
