import type { Session } from '../duckdb/session.ts';
import { FanjoinError } from '../errors.ts';
import type { Job } from '../model/job.ts';
import { orderSteps } from './steps/order.ts';

export { type AuditedJoin, auditedJoins } from './audited-joins.ts';
export { BindingMistake } from './binding-mistake.ts';
export { SMALL_SHARE, TINY_BYTES } from './default-plan.ts';
export { planQuery } from './plan-query.ts';
export * from './query.ts';
export { wantedRows } from './wanted/wanted-rows.ts';

/** Refuses SQL that is not one SELECT over the declared tables, and steps that read one another. It needs no data. */
export async function checkQueries(job: Job, session: Session): Promise<void> {
  // The name would be taken from the SQL that reads files, too.
  for (const { name } of job.functions ?? []) {
    const [taken] = await session.all('FROM duckdb_functions() WHERE internal AND function_name = $1', [
      name.toLowerCase(),
    ]);
    if (taken) throw new FanjoinError('job', `functions.${name} has the name of one of SQL's own. Choose another.`);
  }
  await orderSteps(job, session);
}
