import { digest } from '../digest.ts';
import type { Session } from '../duckdb/session.ts';
import type { Column } from '../model/column.ts';
import { optimize } from './algebra/optimize.ts';
import { type Bound, fieldsIn } from './algebra/relation.ts';
import { type Context, newContext } from './bind/binder.ts';
import { bindOpaque } from './bind/opaque.ts';
import { bindQuery } from './bind/query.ts';
import { type Built, buildStages, settledIn, type Verdict } from './build.ts';
import { talliesIn, withCountedJoins } from './counted-joins.ts';
import { judgeFanOut } from './default-plan.ts';
import { resultsFor, withNumbersAgain } from './inferred/results.ts';
import { mistakeIn } from './mistake.ts';
import { planPivot } from './pivot-plan.ts';
import { type Prepared, prepare } from './prepare.ts';
import type { Query, QueryPlan } from './query.ts';
import { memoryOf, remembering } from './remembering.ts';
import { isClass, nodesOf } from './syntax/tree.ts';
import { oneTaskBecause, orUnsupported, Unsupported } from './unsupported.ts';
import { verify } from './verify.ts';

/**
 * Turns one SELECT into stages: parse it, bind it to relations, optimise those, distribute them, and have DuckDB confirm
 * each stage. Where a step cannot prove itself right, one task runs the query as it was written.
 */
export async function planQuery(query: Query, given: Session): Promise<QueryPlan> {
  const recall = memoryOf(query.settings.clock);
  const session = remembering(given, recall);
  const basis = basisOf(query);
  const prepared = await recall(['prepare', basis], () => prepare(query, session));
  if (prepared.checked.pivotsOnData) return planPivot(prepared, session);
  const bind = async (how: (context: Context) => Promise<Bound>): Promise<Bound> => {
    const context = newContext(prepared, session);
    return optimized(await withNumbersAgain(await how(context), prepared.results, context));
  };
  // DuckDB's own reading gives the names and types.
  const asWritten = await recall(['as written', basis], () =>
    orUnsupported(() => bind((context) => bindOpaque(prepared.tree, context, undefined))),
  );
  if (asWritten instanceof Unsupported) throw await mistakeIn(query.sql, prepared, asWritten, given);
  const columns = columnsOf(asWritten);
  const planned = await orUnsupported(async () => {
    if (nodesOf(prepared.tree).some((node) => isClass(node, 'COLLATE'))) throw new Unsupported('COLLATE');
    const bound = await recall(['bind', basis], () =>
      bind(async (context) => withCountedJoins(await bindQuery(prepared.tree, context), context, query)),
    );
    const built = await chooseStages(bound, columns, query, session);
    return { ...toPlan(built, columns, query, prepared), counted: talliesIn(bound.rel) };
  });
  if (!(planned instanceof Unsupported)) return planned;
  return toPlan(buildStages(asWritten, columns, query, inOneTask(planned)), columns, query, prepared);
}

/** All that binding depends on. Of the sizes, those are only the earlier steps'. */
function basisOf({ sizes, tallies, ...query }: Query): string {
  const ofSteps = Object.values(query.relations).map(
    (relation) => relation.kind === 'stage' && sizes[relation.stage.id],
  );
  return digest([query, ofSteps, [...(tallies ?? [])]]);
}

function inOneTask({ message }: Unsupported): Verdict {
  return { oneTask: true, reason: oneTaskBecause(message) };
}

function columnsOf({ columns }: Bound): Column[] {
  return columns.map(({ name, field }) => ({ name, type: field.type }));
}

function optimized({ rel, columns }: Bound): Bound {
  return { rel: optimize(rel, fieldsIn(columns)), columns };
}

async function chooseStages(bound: Bound, columns: readonly Column[], query: Query, session: Session): Promise<Built> {
  const confirmed = async (verdict: Verdict): Promise<Built> => {
    const built = buildStages(bound, columns, query, verdict);
    for (const output of settledIn(built)) if (!query.sizes[output.stage.id]) await verify(output, session);
    return built;
  };
  // Judged as if no stage had finished, or the choice could change halfway through a run.
  const spread = (): Built => buildStages(bound, columns, { ...query, sizes: {} }, { oneTask: false, reason: '' });
  const built = await orUnsupported(async () => confirmed(judgeFanOut(bound.rel, query.settings, spread)));
  return built instanceof Unsupported ? confirmed(inOneTask(built)) : built;
}

function toPlan(
  built: Built,
  columns: readonly Column[],
  { relations, sizes }: Query,
  { usesClock, results }: Prepared,
): QueryPlan {
  // An earlier step's real size may change any choice, so nothing starts before it is known.
  const unsized = Object.values(relations).flatMap((relation) =>
    relation.kind === 'stage' && !sizes[relation.stage.id] ? [relation.stage.id] : [],
  );
  const inference = resultsFor(columns, results).map((result) => result?.inference ?? {});
  const last = built.outputs.at(-1)?.stage;
  const stages = built.outputs.map(({ stage }) => ({
    ...stage,
    ...(stage === last && results.length > 0 && { inference }),
    after: [...(stage.after ?? []), ...unsized],
    work: { ...stage.work, volatile: stage.work.volatile || usesClock },
  }));
  return { stages, columns, awaits: [...unsized, ...built.awaits] };
}
