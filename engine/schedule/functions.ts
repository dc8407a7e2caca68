import type { Session } from '../duckdb/session.ts';
import type { Job } from '../model/job.ts';
import type { Stage } from '../model/stage.ts';

/** Lets the planner bind a job's calls of its own functions. */
export async function defineFunctionsOf({ code, functions }: Job, session: Session): Promise<void> {
  if (!code || !functions) return;
  const { defineFunctions } = await import('../task/code/sql-functions.ts');
  await defineFunctions({ code, signatures: functions }, session);
}

/** The stage with the functions that it may call. One that calls none is reused when the code changes. */
export function withFunctions(stage: Stage, { code, functions = [] }: Job): Stage {
  const { work } = stage;
  if (!code || work.kind !== 'sql') return stage;
  const text = [work.sql, ...(work.prelude ?? [])].join('\n');
  const signatures = functions.filter(({ name }) => new RegExp(`\\b${name}"?\\s*(\\(|/\\*|--)`, 'i').test(text));
  if (signatures.length === 0) return stage;
  const volatile = work.volatile || signatures.some((signature) => signature.volatile);
  return { ...stage, work: { ...work, functions: { code, signatures }, volatile } };
}
