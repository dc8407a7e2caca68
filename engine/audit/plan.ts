import type { Session } from '../duckdb/session.ts';
import { FanjoinError, known } from '../errors.ts';
import type { Job } from '../model/job.ts';
import type { Stage } from '../model/stage.ts';
import { auditedJoins, planQuery, type Query } from '../plan/index.ts';
import { suggest } from '../suggest.ts';
import { sameAlias } from './expect.ts';
import { auditQuery } from './query.ts';

export interface AuditPlan {
  readonly stages: readonly Stage[];
  readonly awaits: readonly string[];
  readonly audits: readonly Audit[];
}

/** A join, and the stage that gives its findings. */
interface Audit {
  readonly alias: string;
  readonly stage: string;
}

/** Plans an audit of each join in a job's queries. They are ordinary queries, so they fan out and are cached as any are. */
export async function planAudits(
  queries: readonly Query[],
  expect: Job['expect'],
  session: Session,
): Promise<AuditPlan> {
  const stages: Stage[] = [];
  const awaits: string[] = [];
  const audits: Audit[] = [];
  const aliases: string[] = [];
  for (const query of queries) {
    for (const join of await auditedJoins(query, session)) {
      const name = join.alias || 'subquery';
      aliases.push(name);
      const uses = aliases.filter((alias) => sameAlias(alias, name)).length;
      const alias = uses > 1 ? `${name} (${uses})` : name;
      const plan = await planQuery({ ...query, sql: auditQuery(join), params: {} }, session);
      stages.push(...plan.stages.map((stage) => ({ ...stage, title: `audit the join with ${alias}` })));
      awaits.push(...plan.awaits);
      audits.push({ alias, stage: known(plan.stages.at(-1)).id });
    }
  }
  for (const key of Object.keys(expect ?? {})) checkNamesOneJoin(key, aliases);
  return { stages, awaits, audits };
}

/** An expectation that is silently not checked would be worse than none. */
function checkNamesOneJoin(key: string, aliases: readonly string[]): void {
  const uses = aliases.filter((alias) => sameAlias(alias, key)).length;
  if (uses > 1)
    throw new FanjoinError('job', `expect.${key} could mean ${uses} joins. Give each its own alias in the SQL.`);
  if (uses === 1) return;
  const rule = 'It takes the alias of a table after JOIN, with an equality in ON or USING.';
  throw new FanjoinError('job', `expect.${key} names no join. ${rule} ${suggest(key, aliases)}`.trim());
}
