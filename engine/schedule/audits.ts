import { enforceExpectations } from '../audit/expect.ts';
import { type Finding, joinReceipt } from '../audit/query.ts';
import type { ReadContext } from '../formats/format.ts';
import type { JoinReceipt } from '../model/receipt.ts';
import type { Ledger } from './ledger.ts';
import { rowsQuery } from './stage-output.ts';

/** Reads the finished audits into the ledger, and stops the run if a join is not as the job expects. */
export async function checkJoins(ledger: Ledger, source: ReadContext): Promise<void> {
  const { head } = ledger;
  const audits = head.plan?.audits;
  if (!audits) return;
  const joins: [string, JoinReceipt][] = [];
  for (const { alias, stage } of audits) {
    joins.push([alias, joinReceipt(await source.session.all<Finding>(await rowsQuery(ledger, stage, source)))]);
  }
  head.joins = Object.fromEntries(joins);
  enforceExpectations(head.request.job.expect, head.joins);
}
