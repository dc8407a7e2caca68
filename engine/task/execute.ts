import { randomBytes } from 'node:crypto';
import { openSession, type SessionLimits } from '../duckdb/session.ts';
import { identifier } from '../duckdb/sql-text.ts';
import { rowsOf } from '../shuffle/piece.ts';
import { readShuffle } from '../shuffle/read.ts';
import { inPlacePaths, type ScanReport, withScans } from '../source/index.ts';
import { createStore } from '../store/index.ts';
import type { Store } from '../store/store.ts';
import { sum } from '../units.ts';
import type { Ending, Outcome } from './outcome.ts';
import { stageOutput, upload } from './output.ts';
import { prepareQuery } from './query.ts';
import { shuffleInputs, type Task, tableInputs } from './spec.ts';
import { queryTrouble, storeTrouble } from './trouble.ts';

export type TaskLimits = Pick<SessionLimits, 'threads' | 'memoryBytes' | 'deadline'>;

interface Attempt {
  readonly ending: Ending;
  readonly reports: readonly ScanReport[];
}

/** Runs one mapper or reducer: inputs become views, the query runs, and its rows go to the work area. */
export async function executeTask(task: Task, limits: TaskLimits, work: string): Promise<Outcome> {
  const startedAt = Date.now();
  const store = createStore();
  const { ending, reports } = await attempt(task, limits, work, store).catch(
    (error: unknown): Attempt => ({ ending: storeTrouble(error, work), reports: [] }),
  );
  return { ...ending, reports, startedAt, milliseconds: Date.now() - startedAt, usage: store.usage };
}

async function attempt({ id, spec }: Task, limits: TaskLimits, work: string, store: Store): Promise<Attempt> {
  const scans = tableInputs(spec);
  using session = await openSession({
    ...limits,
    ordered: limits.threads === 1 || spec.work.ordered === true,
    readable: scans.flatMap(({ scan }) => inPlacePaths(scan)),
  });
  const context = { store, session, work };
  for (const { name, pieces, columns } of shuffleInputs(spec)) {
    await session.run(`CREATE TEMP VIEW ${identifier(name)} AS ${await readShuffle(pieces, columns, context)}`);
  }

  const { reports, result, error } = await withScans(scans, context, async () =>
    stageOutput(session, await prepareQuery(session, spec), spec.output),
  );
  if (reports.some((report) => !report.usable)) return { ending: { status: 'void' }, reports };
  if (result === undefined) return { ending: queryTrouble(error), reports };

  const rowsIn =
    sum(scans.entries(), ([position, { own }]) => (own ? (reports[position]?.rows ?? 0) : 0)) +
    sum(shuffleInputs(spec), ({ own, pieces }) => (own ? rowsOf(pieces) : 0));
  const uploaded = await upload(result, `${id}-${randomBytes(4).toString('hex')}`, work, store);
  const columns = spec.columns.length === 0 ? result.columns : undefined;
  return { ending: { status: 'done', rowsIn, ...uploaded, columns }, reports };
}
