import { openSession } from '../duckdb/session.ts';
import type { Job } from '../model/job.ts';
import { createStore } from '../store/index.ts';
import { type Forecast, forecast } from './forecast.ts';
import { newState, prepare } from './prepare.ts';
import type { Platform } from './request.ts';

/** Plans a job as a run would, and runs nothing. */
export async function explainJob(
  job: Job,
  options: { audit: boolean; work: string; platform: Platform },
): Promise<Forecast> {
  using session = await openSession();
  const source = { store: createStore(), session };
  const state = newState(
    { id: 'explain', work: options.work },
    { job, cache: false, audit: options.audit },
    options.platform,
  );
  await prepare(state, source);
  return await forecast(state, source);
}
