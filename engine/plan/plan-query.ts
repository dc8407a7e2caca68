import type { Session } from '../duckdb/session.ts';
import { type Column, identifier } from '../duckdb/sql-text.ts';
import { estimate } from './algebra/estimate.ts';
import { sql } from './algebra/expression.ts';
import { optimize } from './algebra/optimize.ts';
import type { Bound } from './algebra/relation.ts';
import { newContext } from './bind/index.ts';
import { bindOpaque } from './bind/opaque.ts';
import { bindQuery } from './bind/query.ts';
import { whyNotWorthSpreading, whyTiny } from './default-plan.ts';
import { distribute } from './distribute/distribute.ts';
import { from, over } from './distribute/fragment.ts';
import { type Output, Stages } from './distribute/stages.ts';
import { mistakeIn } from './mistake.ts';
import { planPivot } from './pivot-plan.ts';
import { type Prepared, prepare } from './prepare.ts';
import type { Query, QueryPlan } from './query.ts';
import { isClass, nodesOf } from './syntax/tree.ts';
import { oneTaskBecause, orUnsupported, Unsupported } from './unsupported.ts';
import { verify } from './verify.ts';

/**
 * Turns one SELECT into stages: parse, bind to relations, optimise, distribute, and have DuckDB confirm the result.
 * Where a step cannot prove itself right, one task runs the query as it was written.
 */
export async function planQuery(query: Query, session: Session): Promise<QueryPlan> {
  const prepared = await prepare(query, session);
  if (prepared.checked.pivotsOnData) return planPivot(prepared, session);
  const asWritten = (reason: string): Promise<Bound | Unsupported> =>
    orUnsupported(() => bindOpaque(prepared.tree, newContext(prepared, session), reason, true));

  // DuckDB's own reading gives the names and types, unless it stumbles on a key that the planner compares as text.
  const original = await asWritten('').catch((error: unknown) => new Unsupported('', { cause: error }));
  const context = newContext(prepared, session);
  const planned = await orUnsupported(async () => {
    if (nodesOf(prepared.tree).some((node) => isClass(node, 'COLLATE'))) throw new Unsupported('COLLATE');
    const bound = await bindQuery(prepared.tree, context);
    if (original instanceof Unsupported && !context.binder.comparesAsText) throw original;
    return choosePlan(
      optimize(bound),
      columnsOf(original instanceof Unsupported ? bound : original),
      prepared,
      query,
      session,
    );
  });
  if (!(planned instanceof Unsupported)) return planned;
  const whole = await asWritten(planned.message);
  if (whole instanceof Unsupported) throw await mistakeIn(query.sql, prepared, whole, session);
  return toPlan(build(optimize(whole), columnsOf(whole), new Stages(query, true), prepared), columnsOf(whole), query);
}

function columnsOf({ columns }: Bound): Column[] {
  return columns.map(({ name, field }) => ({ name, type: field.type }));
}

interface Built {
  readonly stages: Stages;
  /** Those that the result needs, each after its inputs. */
  readonly outputs: readonly Output[];
}

async function choosePlan(
  bound: Bound,
  columns: Column[],
  prepared: Prepared,
  query: Query,
  session: Session,
): Promise<QueryPlan> {
  const confirmed = async (built: Built): Promise<QueryPlan> => {
    for (const output of built.outputs) await verify(output, session);
    return toPlan(built, columns, query);
  };
  const spread = async (): Promise<QueryPlan | string> => {
    if (!query.settings.fanOut) {
      // Judged before any size is known, or the choice could change halfway through a run.
      const { outputs, stages } = build(bound, columns, new Stages({ ...query, sizes: {} }, false), prepared);
      const reason = whyNotWorthSpreading(
        bound.rel,
        outputs.map(({ stage }) => stage),
        stages,
      );
      if (reason) return reason;
    }
    return confirmed(build(bound, columns, new Stages(query, false), prepared));
  };
  const outcome = whyTiny(bound.rel, query.settings) ?? (await orUnsupported(spread));
  if (typeof outcome !== 'string' && !(outcome instanceof Unsupported)) return outcome;
  const reason = typeof outcome === 'string' ? outcome : oneTaskBecause(outcome.message);
  return confirmed(build(bound, columns, new Stages(query, true), prepared, reason));
}

function build(
  { rel, columns: named }: Bound,
  columns: readonly Column[],
  stages: Stages,
  { usesClock }: Prepared,
  ...reasons: string[]
): Built {
  const rows = distribute(rel, 'parts', stages);
  const list = named.map(({ field }, index) => sql`${field} AS ${identifier(columns[index]?.name ?? '')}`);
  const result = over(
    [rows],
    sql`SELECT ${list} FROM ${from(rows)}`,
    named.map(({ field }) => field),
    { reasons },
  );
  const outputs = new Set<Output>();
  const visit = (output: Output | undefined): void => {
    if (!output || outputs.has(output)) return;
    for (const input of output.inputs) if ('stage' in input.from) visit(stages.outputs.get(input.from.stage));
    outputs.add(output);
  };
  visit(stages.finish(result, columns, estimate(rel).likely));
  const timed = (output: Output): Output => ({
    ...output,
    stage: { ...output.stage, work: { ...output.stage.work, volatile: true } },
  });
  return { stages, outputs: usesClock ? [...outputs].map(timed) : [...outputs] };
}

function toPlan({ stages, outputs }: Built, columns: readonly Column[], { relations, sizes }: Query): QueryPlan {
  // An earlier step's real size may change any choice, so nothing starts before it is known.
  const unsized = Object.values(relations).flatMap((relation) =>
    relation.kind === 'stage' && !sizes[relation.stage.id] ? [relation.stage.id] : [],
  );
  const list = outputs.map(({ stage }) =>
    unsized.length > 0 ? { ...stage, after: [...(stage.after ?? []), ...unsized] } : stage,
  );
  const awaited = list.map(({ id }) => id).filter((id) => stages.awaits.has(id));
  return { stages: list, columns, awaits: [...unsized, ...awaited] };
}
