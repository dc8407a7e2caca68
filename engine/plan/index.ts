import type { Session } from '../duckdb/session.ts';
import type { Job } from '../model/job.ts';
import { parseChecked } from './syntax/check.ts';

export { type AuditedJoin, auditedJoins } from './audited-joins.ts';
export { BindingMistake } from './binding-mistake.ts';
export { SMALL_SHARE, TINY_BYTES } from './default-plan.ts';
export { planQuery } from './plan-query.ts';
export * from './query.ts';
export { wantedRows } from './wanted/wanted-rows.ts';

/** Refuses SQL that is not one SELECT over the declared tables. It needs no data. */
export async function checkQueries({ steps, tables, params }: Job, session: Session): Promise<void> {
  for (const step of steps) {
    if (step.kind === 'sql') await parseChecked(step.sql, Object.keys({ ...tables, ...step.from }), params, session);
  }
}
