import type { Session } from '../duckdb/session.ts';
import { mapOutputs, withOutputPaths } from '../job/output-paths.ts';
import { type Job, outputsOf } from '../model/job.ts';
import { bindCondition } from '../plan/condition.ts';

/** The job with its params and the run's clock filled into its outputs' paths and conditions. */
export async function bindOutputs(job: Job, clock: string, session: Session): Promise<Job> {
  const constants = { params: job.params, clock, columnNames: new Set<string>() };
  const conditions = new Map<string | undefined, string>();
  for (const { where } of outputsOf(job)) {
    if (where !== undefined) conditions.set(where, await bindCondition(where, 'output.where', constants, session));
  }
  return mapOutputs(withOutputPaths(job), (output) => ({ ...output, where: conditions.get(output.where) }));
}
