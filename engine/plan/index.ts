import type { Session } from '../duckdb/session.ts';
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
  await orderSteps(job, session);
}
