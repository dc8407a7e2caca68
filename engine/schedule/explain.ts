import { openSession } from '../duckdb/session.ts';
import { FanjoinError } from '../errors.ts';
import type { Job } from '../model/job.ts';
import { createStore } from '../store/index.ts';
import { type Forecast, forecast } from './forecast.ts';
import { defineFunctionsOf } from './functions.ts';
import { newHead } from './head.ts';
import { planOrInquire } from './inquiry.ts';
import { Ledger } from './ledger.ts';
import { prepare } from './prepare.ts';
import type { Platform } from './request.ts';

/** Plans a job as a run would, and runs nothing. */
export async function explainJob(
  job: Job,
  options: { audit: boolean; work: string; platform: Platform },
): Promise<Forecast> {
  using session = await openSession();
  await defineFunctionsOf(job, session);
  const store = createStore();
  const request = { job, cache: false, audit: options.audit };
  const ledger = new Ledger(newHead({ id: 'explain', work: options.work }, request, options.platform), store);
  const context = { store, session, ledger };
  await prepare(context);
  ledger.head.plan = await planOrInquire(context);
  const { inquiresInto: mistake } = ledger.head.plan;
  if (mistake) throw new FanjoinError('job', `${mistake}\nA run would read beyond the first rows before it gave up.`);
  return await forecast(context);
}
