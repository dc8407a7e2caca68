import type { Stage } from '../model/stage.ts';
import { planOrInquire } from './inquiry.ts';
import { type JobPlan, prerequisitesOf } from './job-plan.ts';
import type { RunContext } from './ledger.ts';

/** What a run, or a forecast of one, does with the stages that are ready. */
export interface Visitor {
  /** Called before each pass over a plan. */
  begin(plan: JobPlan): void;
  /** Says whether the stage has finished, in which case its size is in the head. It may drop the head's plan. */
  finish(stage: Stage): Promise<boolean>;
}

/** Visits each stage whose inputs are ready, and plans again whenever the plan is dropped or an awaited size arrives. */
export async function walk(context: RunContext, visitor: Visitor): Promise<void> {
  const { head } = context.ledger;
  do {
    const plan = head.plan ?? (await planOrInquire(context));
    head.plan = plan;
    visitor.begin(plan);
    const unsized = plan.awaits.filter((id) => !head.sizes[id]);
    const finished = new Set<string>();
    for (const stage of plan.stages) {
      const isReady = head.plan && prerequisitesOf(stage).every((id) => finished.has(id));
      if (isReady && (await visitor.finish(stage)) && !unsized.includes(stage.id)) finished.add(stage.id);
    }
    const isStale = Object.entries(plan.dependsOn ?? {}).some(
      ([id, read]) => (head.entries[id]?.seal?.digest ?? '') !== read,
    );
    if (isStale || unsized.some((id) => head.sizes[id])) head.plan = undefined;
  } while (!head.plan);
}
