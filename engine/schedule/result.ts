import { FanjoinError, known } from '../errors.ts';
import type { Column } from '../model/column.ts';
import type { StoredResult } from '../receipt/run-result.ts';
import { commitOutputs, type Part, type Write } from '../sinks/index.ts';
import { putJson } from '../store/json.ts';
import { MissingObject } from '../store/store.ts';
import { dataPath, runPath } from '../store/work-area.ts';
import type { Delivery } from './job-plan.ts';
import type { Ledger, RunContext } from './ledger.ts';
import { doneIn } from './stage-log.ts';
import { outputOf } from './stage-output.ts';

/** What the run has for each of its outputs. */
export function writesOf(ledger: Ledger): Promise<Write[]> {
  const { run, destinations, plan } = ledger.head;
  const writeOf = async (delivery: Delivery, position: number): Promise<Write> => {
    const { kept, keyRanges } = delivery.rewrite ?? {};
    const parts: Part[] = [];
    for (const stage of kept ? [kept.stage, delivery.stage] : [delivery.stage]) {
      for await (const log of ledger.logs(stage)) {
        for (const { name, ...part } of doneIn(log).flatMap((outcome) => outcome.parts ?? [])) {
          parts.push({ ...part, path: dataPath(run.work, name) });
        }
      }
    }
    const paths = kept ? (await ledger.snapshot(kept.table)).files.map(({ path }) => path) : [];
    const rewrite = keyRanges && { paths, keyRanges };
    return { ...known(destinations[position]), columns: columnsOf(ledger, delivery), parts, rewrite };
  };
  return Promise.all(known(plan).outputs.map(writeOf));
}

/** Publishes each output's parts, and leaves word of where the result's rows are. */
export async function deliverResult(context: RunContext): Promise<void> {
  const { ledger } = context;
  const { head } = ledger;
  const { run } = head;
  const plan = known(head.plan);
  const commits = await commitOutputs(await writesOf(ledger), context).catch((error: unknown) => {
    throw explainLoss(error, run.work);
  });
  head.superseded ||= commits.includes('superseded');
  const { pieces } = await outputOf(ledger, plan.result.stage);
  const result: StoredResult = { columns: columnsOf(ledger, plan.result), pieces: pieces.byObject() };
  await putJson(context.store, runPath(run, 'result.json'), result);
}

function columnsOf(ledger: Ledger, { stage, columns }: Delivery): readonly Column[] {
  return columns ?? known(ledger.entry(stage).seal).columns;
}

function explainLoss(error: unknown, work: string): unknown {
  if (!(error instanceof MissingObject) || !error.path.startsWith(dataPath(work, ''))) return error;
  return new FanjoinError('run', `A part of the result has gone from the work area, ${work}. Run the job again.`);
}
