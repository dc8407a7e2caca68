import { enforceExpectations } from '../audit/expect.ts';
import { type Finding, joinReceipt } from '../audit/query.ts';
import { known } from '../errors.ts';
import type { ReadContext } from '../formats/format.ts';
import { allPieces } from '../model/piece.ts';
import type { JoinReceipt } from '../model/receipt.ts';
import { readShuffle } from '../shuffle/read.ts';
import type { RunState } from './state.ts';
import type { Survey } from './survey.ts';

/** Reads the finished audits into the run's state, and stops the run if a join is not as the job expects. */
export async function checkJoins(state: RunState, outputs: Survey['outputs'], source: ReadContext): Promise<void> {
  const audits = state.plan?.audits;
  if (!audits) return;
  const joins: [string, JoinReceipt][] = [];
  for (const { alias, stage } of audits) {
    const { objects, columns } = known(outputs[stage]);
    const findings = await readShuffle(allPieces(objects), columns, { ...source, work: state.run.work });
    joins.push([alias, joinReceipt(await source.session.all<Finding>(findings))]);
  }
  state.joins = Object.fromEntries(joins);
  enforceExpectations(state.request.job.expect, state.joins);
}
