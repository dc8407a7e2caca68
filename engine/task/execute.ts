import { randomBytes } from 'node:crypto';
import { openSession, type SessionLimits } from '../duckdb/session.ts';
import { createView } from '../duckdb/sql-text.ts';
import type { ReadContext } from '../formats/format.ts';
import { withScans } from '../formats/views.ts';
import type { Ending, Outcome, TaskResult } from '../model/outcome.ts';
import { rowsOf } from '../model/piece.ts';
import type { ScanReport } from '../model/scan-report.ts';
import { runsCode } from '../model/stage.ts';
import { shuffleInputs, type Task, type TaskSpec, tableInputs } from '../model/task.ts';
import { readShuffle } from '../shuffle/read.ts';
import { createStore } from '../store/index.ts';
import type { Store } from '../store/store.ts';
import { sum } from '../units.ts';
import { keptBroadcasts } from './broadcasts.ts';
import { queryFailure, storeFailure } from './failure.ts';
import { type StagedOutput, stageOutput, upload } from './output.ts';
import { prepareQuery } from './query.ts';
import { readTallies, startTallies } from './tallies.ts';

export type TaskLimits = Pick<SessionLimits, 'threads' | 'memoryBytes' | 'deadline' | 'readable'>;

/** What DuckDB keeps of its memory when the job's own code needs a heap beside it. */
const SHARE_BESIDE_CODE = 0.7;

/** A task's place among those of one call. */
export interface Queue {
  /** Settles when the task before it has ended. If false, this one is not to compute, and its outcome means nothing. */
  readonly mayCompute: Promise<boolean>;
  /** Says that the next task may fetch its inputs. */
  onQuery(): void;
}

const ALONE: Queue = { mayCompute: Promise.resolve(true), onQuery() {} };

interface Attempt {
  readonly ending: Ending;
  readonly reports: readonly ScanReport[];
}

/** Runs one mapper or reducer: inputs become views, the query runs, and its rows go to the work area. */
export async function executeTask(task: Task, limits: TaskLimits, work: string, queue = ALONE): Promise<Outcome> {
  // What overlaps the task before it costs no time.
  const start = queue.mayCompute.then(() => Date.now());
  const store = createStore();
  const { ending, reports } = await attempt(task, limits, work, store, queue).catch(
    (error: unknown): Attempt => ({ ending: storeFailure(error, work), reports: [] }),
  );
  const startedAt = await start;
  return { ...ending, reports, startedAt, milliseconds: Date.now() - startedAt, usage: store.usage };
}

async function attempt(
  { id, spec }: Task,
  limits: TaskLimits,
  work: string,
  store: Store,
  queue: Queue,
): Promise<Attempt> {
  const scans = tableInputs(spec);
  const database: SessionLimits = {
    ...limits,
    memoryBytes: limits.memoryBytes * (runsCode(spec.work) ? SHARE_BESIDE_CODE : 1),
    ordered: limits.threads === 1 || spec.work.ordered === true,
    joinsAsWritten: spec.work.kind === 'sql' && spec.work.joinsAsWritten,
    width: sum(scans, ({ scan }) => scan.view.length) + sum(shuffleInputs(spec), ({ columns }) => columns.length),
  };
  using session = await openSession(database);
  const context = { store, session, work };
  const functions = spec.work.kind === 'sql' ? spec.work.functions : undefined;
  if (functions) await (await import('./code/sql-functions.ts')).defineFunctions(functions, session);
  using broadcasts = keptBroadcasts(
    shuffleInputs(spec).filter(({ own, pieces }) => !own && pieces.length > 0),
    context,
  );
  const views = shuffleInputs(spec).map(async (input) =>
    session.run(
      createView(input.name, await (broadcasts.rowsOf(input) ?? readShuffle(input.pieces, input.columns, context))),
    ),
  );
  const place = queue.mayCompute.then(
    (isOurs) => isOurs || Promise.reject(new Error('The task is left for the next turn.')),
  );
  const query = (): ReturnType<typeof perform> => {
    // The job's own code is watched for what it leaves running, so nothing else may run beside it.
    if (!runsCode(spec.work)) queue.onQuery();
    return perform(spec, context, database);
  };

  const { reports, result, error } = await withScans(scans, context, query, [...views, place]);
  if (reports.some((report) => !report.usable)) return { ending: { status: 'void' }, reports };
  if (result === undefined) return { ending: queryFailure(error), reports };

  const rowsIn =
    sum(scans.entries(), ([position, { own }]) => (own ? (reports[position]?.rows ?? 0) : 0)) +
    sum(shuffleInputs(spec), ({ own, pieces }) => (own ? rowsOf(pieces) : 0));
  const uploaded = await upload(result, `${id}-${randomBytes(4).toString('hex')}`, work, store);
  const { counters, tallies } = result;
  const columns = spec.columns.length === 0 ? result.columns : undefined;
  return { ending: { status: 'done', rowsIn, ...uploaded, counters, tallies, columns }, reports };
}

async function perform(
  spec: TaskSpec,
  context: ReadContext,
  database: SessionLimits,
): Promise<StagedOutput & Pick<TaskResult, 'counters' | 'tallies'>> {
  const { work, columns, output } = spec;
  const { session } = context;
  if (work.kind === 'sql') {
    await startTallies(session, work);
    const staged = await stageOutput(session, await prepareQuery(session, work, columns), output);
    return { ...staged, tallies: await readTallies(session, work) };
  }
  const { CodeTask } = await import('./code/code-task.ts');
  using writer = await openSession(database);
  await using task = new CodeTask(spec, work, { ...context, writer });
  const staged = await stageOutput(session, { sql: await task.run(), columns }, output);
  return { ...staged, counters: task.counters.toRecord() };
}
