import type { Session } from '../duckdb/session.ts';
import { identifier } from '../duckdb/sql-text.ts';
import { FanjoinError, known } from '../errors.ts';
import type { Checks } from '../model/check.ts';
import type { Job } from '../model/job.ts';
import type { Stage } from '../model/stage.ts';
import type { SqlStep, Step } from '../model/step.ts';
import { type JoinTally, joinTallies } from '../model/tally.ts';
import { type AuditedJoin, auditedJoins, planQuery, type Query, type QueryPlan } from '../plan/index.ts';
import { inStep, within } from '../plan/steps/order.ts';
import { planCounting, withTally } from '../plan/tally.ts';
import type { Audit, CheckAudit, JoinAudit } from './audit.ts';
import { breachQuery, type RowCheck, repeatsQuery, rowChecks } from './checks.ts';
import { countsQuery, duplicatesQuery, isForTally } from './counts.ts';
import { expectationsOf, refuseVagueAliases, sameAlias } from './expect.ts';
import { auditQuery } from './query.ts';

export interface AuditPlan {
  /** Those that are not the job's own. They are ordinary queries, so they fan out and are cached as any are. */
  readonly stages: readonly Stage[];
  readonly awaits: readonly string[];
  readonly audits: readonly Audit[];
}

export interface Scrutiny {
  /** Every join is audited in full. */
  readonly audit: boolean;
  readonly suspects: readonly string[];
}

/** Plans a job's SQL steps together with its `checks`, `expect` and audits. */
export class Auditor {
  readonly #job: Job;
  readonly #base: Omit<Query, 'sql'>;
  readonly #scrutiny: Scrutiny;
  readonly #session: Session;
  readonly #plan = { stages: [] as Stage[], awaits: [] as string[], audits: [] as Audit[] };
  /** The ids of the checks that a step's own stage tallies. */
  readonly #tallied = new Set<string>();
  /** Of each join so far, as its SQL calls it. */
  readonly #aliases: string[] = [];

  constructor(job: Job, base: Omit<Query, 'sql'>, scrutiny: Scrutiny, session: Session) {
    this.#job = job;
    this.#base = base;
    this.#scrutiny = scrutiny;
    this.#session = session;
  }

  async planStep(position: number, stages: Query['relations']): Promise<QueryPlan> {
    const step = this.#job.steps[position] as SqlStep;
    const query = { ...this.#base, sql: step.sql, relations: { ...this.#base.relations, ...stages } };
    const plan = await inStep(step, () => planCounting(query, this.#talliesFor(step, position), this.#session));
    let last = known(plan.stages.at(-1));
    for (const [id, check] of this.#rowChecks(position, last)) {
      if (!('condition' in check)) continue;
      const probe = this.#over(step, last, `FROM ${identifier(tableOf(step))} WHERE ${check.condition}`);
      // A condition that reads other steps is left for later, and a mistake in it too.
      const tallied = await withTally(last, id, tableOf(step), probe, this.#session).catch((error: unknown) =>
        error instanceof FanjoinError ? undefined : Promise.reject(error),
      );
      if (tallied) this.#tallied.add(id);
      last = tallied ?? last;
    }
    const checked = { ...plan, stages: [...plan.stages.slice(0, -1), last] };
    if (this.#scrutiny.audit || this.#job.expect || step.expect) await this.#auditJoins(position, query, checked);
    return checked;
  }

  /** Call it last. `results` has each step's stage. */
  async planAudits(results: readonly (Stage | undefined)[]): Promise<AuditPlan> {
    refuseVagueAliases(this.#job.expect, 'expect', this.#aliases);
    for (const [position, stage] of results.entries()) {
      if (!stage) continue;
      for (const [key, { minRows }] of this.#checksOf(position)) {
        if (minRows) this.#plan.audits.push({ kind: 'rows', key: `${key}.minRows`, stage: stage.id, least: minRows });
      }
      for (const [id, check] of this.#rowChecks(position, stage)) {
        const by = await within(check.key, () => this.#checker(id, check, position, results));
        this.#plan.audits.push({ kind: 'check', id, check, stage: stage.id, by });
      }
    }
    return this.#plan;
  }

  /** By alias, the tallies that a step's joins are to keep. */
  #talliesFor(step: SqlStep, position: number): Map<string, string> {
    const aliases = this.#scrutiny.audit ? [] : Object.keys({ ...this.#job.expect, ...step.expect });
    const suited = aliases.filter((alias) => Object.values(expectationsOf(alias, step, this.#job)).every(isForTally));
    return new Map(suited.map((alias, index) => [alias.toLowerCase(), `join_${position}_${index}`]));
  }

  async #auditJoins(position: number, query: Query, plan: QueryPlan): Promise<void> {
    const step = this.#job.steps[position] as SqlStep;
    const joins = await auditedJoins(query, this.#session);
    const names = joins.map(({ alias }) => alias || 'subquery');
    refuseVagueAliases(step.expect, `steps.${step.name}.expect`, names);
    for (const [index, join] of joins.entries()) {
      const name = known(names[index]);
      const id = `join_${this.#aliases.push(name)}`;
      const uses = this.#aliases.filter((alias) => sameAlias(alias, name)).length;
      const alias = uses > 1 ? `${name} (${uses})` : name;
      const expectations = expectationsOf(name, step, this.#job);
      if (!this.#scrutiny.audit && Object.keys(expectations).length === 0) continue;
      const tallyName = this.#talliesFor(step, position).get(name.toLowerCase());
      const by = await this.#joinCounter(id, alias, join, { ...query, params: {} }, keeperOf(tallyName, plan));
      this.#plan.audits.push({ kind: 'join', id, alias, expectations, by });
    }
  }

  async #joinCounter(
    id: string,
    alias: string,
    join: AuditedJoin,
    query: Query,
    keeper?: Keeper,
  ): Promise<JoinAudit['by']> {
    const isThorough = this.#scrutiny.audit || this.#scrutiny.suspects.includes(id);
    if (keeper && !isThorough) {
      const repeats = await this.#add({ ...query, sql: duplicatesQuery(join) }, `look for duplicate keys in ${alias}`);
      return { ...keeper, repeats };
    }
    const counts = isThorough ? undefined : countsQuery(join);
    if (counts)
      return { counts: await this.#add({ ...query, sql: counts }, `count the keys of the join with ${alias}`) };
    return { findings: await this.#add({ ...query, sql: auditQuery(join) }, `audit the join with ${alias}`) };
  }

  async #checker(
    id: string,
    check: RowCheck,
    position: number,
    results: readonly (Stage | undefined)[],
  ): Promise<CheckAudit['by']> {
    const step = known(this.#job.steps[position]);
    const table = tableOf(step);
    const over = (sql: string): Query => this.#over(step, known(results[position]), sql, results);
    const isSuspect = this.#scrutiny.suspects.includes(id);
    if (!isSuspect && this.#tallied.has(id)) return { tally: id };
    if (!isSuspect && 'unique' in check)
      return { repeats: await this.#add(over(repeatsQuery(check.unique, identifier(table))), check.key) };
    // A mistake is shown in the condition as the user wrote it.
    if ('condition' in check)
      await planQuery(over(`FROM ${identifier(table)} WHERE ${check.condition}`), this.#session);
    return { breaches: await this.#add(over(breachQuery(check, table)), check.key) };
  }

  #checksOf(position: number): [key: string, Checks][] {
    const { name, checks } = known(this.#job.steps[position]);
    const ofJob = position === this.#job.result ? this.#job.checks : undefined;
    return Object.entries({ ...(checks && { [`steps.${name}.checks`]: checks }), ...(ofJob && { checks: ofJob }) });
  }

  /** By id. */
  #rowChecks(position: number, { columns }: Stage): [string, RowCheck][] {
    const checks = this.#checksOf(position).flatMap(([key, own]) => rowChecks(own, key, columns));
    return checks.map((check, index) => [`check_${position}_${index}`, check]);
  }

  /** A query over a step's rows, and those of the other steps that it names. */
  #over(step: Step, stage: Stage, sql: string, results: readonly (Stage | undefined)[] = []): Query {
    const others = this.#job.steps.flatMap(({ name }, position) => {
      const other = results[position];
      return other && name && sql.toLowerCase().includes(name.toLowerCase()) ? [[name, other] as const] : [];
    });
    const stages = [...others.filter(([name]) => !sameAlias(name, tableOf(step))), [tableOf(step), stage] as const];
    const relations = Object.fromEntries(stages.map(([name, rows]) => [name, { kind: 'stage', stage: rows } as const]));
    return { ...this.#base, sql, relations };
  }

  /** Adds a query's stages, and gives the id of the last. */
  async #add(query: Query, title: string): Promise<string> {
    const { stages, awaits } = await planQuery(query, this.#session);
    this.#plan.stages.push(...stages.map((stage) => ({ ...stage, title })));
    this.#plan.awaits.push(...awaits);
    return known(stages.at(-1)).id;
  }
}

interface Keeper {
  readonly stage: string;
  readonly tally: JoinTally;
}

/** The stage that keeps a join's tally, if one does. */
function keeperOf(name: string | undefined, { counted = [], stages }: QueryPlan): Keeper | undefined {
  const tally = counted.find((one) => one.name === name);
  if (!tally) return undefined;
  const { rows } = joinTallies(tally.name);
  return { tally, stage: known(stages.find(({ work }) => work.kind === 'sql' && work.watched?.includes(rows))).id };
}

/** What a check calls a step's rows. */
function tableOf({ name }: Step): string {
  return name || 'result';
}
