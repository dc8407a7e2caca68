import { SMALL_SESSION } from '../duckdb/session.ts';
import type { Reading } from '../model/scan-report.ts';
import { TINY_BYTES } from '../plan/index.ts';
import { placeOutputs } from '../sinks/index.ts';
import { runPath } from '../store/work-area.ts';
import { checkSettled, learn, skippedIn, spoilersOf, writeRejects } from '../tables/index.ts';
import { remember } from '../task/cache.ts';
import { executeTask } from '../task/execute.ts';
import { sum } from '../units.ts';
import { blameChecks, judgeAudits } from './audits.ts';
import { claimPartitions } from './backfill.ts';
import { isMuchToCopy } from './copying.ts';
import type { Head } from './head.ts';
import { kindOf } from './job-plan.ts';
import type { Ledger, RunContext } from './ledger.ts';
import { lastTurn, turnOfCopies, turnOfTasks } from './next-turn.ts';
import { writeProgress } from './progress.ts';
import type { Turn } from './request.ts';
import { writesOf } from './result.ts';
import { readsOfTask } from './share.ts';
import { isQuick } from './sizing.ts';
import { collectTurn, logOutcome, readingsIn } from './stage-log.ts';
import { type MissingTask, survey } from './survey.ts';

/** Small input can still mean long work, which belongs in a worker. */
const MOST_MS_IN_ADVANCE = 2000;
/** DuckDB needs about 250 KB for each. */
const MOST_TINY_COLUMNS = 2000;

/** Collects the last turn and lays out the next. A task that is not worth a turn is run here, by `execute`. */
export async function advance(context: RunContext, execute = executeTask): Promise<Turn> {
  const { ledger } = context;
  const { head } = ledger;
  if (head.isPublishing) return lastTurn(head.run);
  await collectTurn(ledger);
  let deadline: number | undefined;
  for (;;) {
    const missing = await survey(context).catch((error: unknown) => blameChecks(error, context));
    if (missing.length === 0) {
      if (await isSettled(context)) return conclude(context);
      head.plan = undefined;
      continue;
    }
    const quick = missing.filter((task) => isTiny(head) || isAloneAndQuick(task, head));
    if (quick.length === 0 || Date.now() >= (deadline ?? Infinity)) return turnOfTasks(ledger, missing);
    deadline ??= Date.now() + MOST_MS_IN_ADVANCE;
    for (const task of quick) await runHere(task, deadline, ledger, execute);
  }
}

function isTiny({ turns, settings, tables }: Head): boolean {
  const bytes = sum(Object.values(tables), ({ textBytes }) => textBytes);
  const columns = sum(Object.values(tables), (table) => table.columns.length);
  return turns === 0 && !settings.fanOut && bytes <= TINY_BYTES && columns <= MOST_TINY_COLUMNS;
}

function isAloneAndQuick({ stage, spec }: MissingTask, { entries, tables }: Head): boolean {
  return entries[stage.id]?.shares === 1 && !entries[stage.id]?.hasRunOut && isQuick(stage, readsOfTask(spec), tables);
}

async function runHere(
  task: MissingTask,
  deadline: number,
  ledger: Ledger,
  execute: typeof executeTask,
): Promise<void> {
  const { run, settings } = ledger.head;
  const memoryBytes = Math.min(SMALL_SESSION.memoryBytes, settings.taskBytes);
  const outcome = await execute(task, { ...SMALL_SESSION, memoryBytes, deadline }, run.work);
  if (outcome.status === 'crashed' && outcome.lacking === 'time') return;
  const { stage, batch, id } = task;
  await logOutcome(ledger, { stage: stage.id, batch, task: id, kind: kindOf(stage) }, outcome);
  await remember(task, outcome, run.work, ledger.store);
}

/** With every task done, checks what only all of them together can show. False if that takes another plan. */
async function isSettled(context: RunContext): Promise<boolean> {
  const { ledger } = context;
  if (ledger.head.plan?.inquiresInto) return false;
  await settleTables(ledger);
  return judgeAudits(context);
}

/** Starts on publishing if there is much. */
async function conclude(context: RunContext): Promise<Turn> {
  const { ledger } = context;
  const { head } = ledger;
  await claimPartitions(ledger);
  await writeProgress(head, [], ledger.store);
  const writes = head.platform.kind === 'lambda' ? await writesOf(ledger) : [];
  const copies = isMuchToCopy(writes.flatMap(({ parts }) => parts)) ? await placeOutputs(writes, context) : [];
  head.isPublishing = true;
  return isMuchToCopy(copies) ? turnOfCopies(ledger, copies) : lastTurn(head.run);
}

/** With every row read, refuses what is still ambiguous, and sets the bad rows aside. */
async function settleTables(ledger: Ledger): Promise<void> {
  const { run, tables, stages, remarks } = ledger.head;
  for (const [position, table] of Object.values(tables).entries()) {
    let readings: Reading[] = [];
    for (const { id } of stages.filter((stage) => stage.tables.includes(table.name))) {
      for await (const log of ledger.logs(id)) readings = readings.concat(readingsIn(log, table.name));
    }
    // Stages that read different columns may have more bad rows together than any has alone.
    checkSettled(learn(table, readings), readings);
    const rejects = runPath(run, 'rejects', `${position + 1}-${table.name.replace(/\W/g, '_')}.jsonl`);
    const badRows = await writeRejects(table, readings, rejects, ledger.store);
    const madeText = spoilersOf(table, readings);
    remarks[table.name] = {
      ...skippedIn(readings),
      ...(badRows > 0 && { badRows, rejects }),
      ...(Object.keys(madeText).length > 0 && { madeText }),
    };
  }
}
