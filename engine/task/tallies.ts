import type { Session } from '../duckdb/session.ts';
import type { SqlWork } from '../model/stage.ts';
import { startSql, totalSql } from '../model/tally.ts';

/** Sets a work's counts to zero. */
export async function startTallies(session: Session, { tallies = [], watched = [] }: SqlWork): Promise<void> {
  for (const tally of tallies) await session.run(startSql(tally));
  for (const column of watched) await session.rowCounts.watch(column);
}

/** What a work's query has counted. */
export async function readTallies(session: Session, work: SqlWork): Promise<Record<string, number> | undefined> {
  if (!work.tallies) return undefined;
  const counts = Object.fromEntries(work.watched?.map((column) => [column, session.rowCounts.of(column)]) ?? []);
  for (const tally of work.tallies) counts[tally] = Number((await session.all(totalSql(tally)))[0]?.total);
  return counts;
}
