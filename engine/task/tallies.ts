import type { Session } from '../duckdb/session.ts';
import { literal } from '../duckdb/sql-text.ts';
import type { SqlWork } from '../model/stage.ts';

/** Sets a work's tallies to zero. */
export async function startTallies(session: Session, { tallies = [] }: SqlWork): Promise<void> {
  for (const tally of tallies) await session.run(`CREATE OR REPLACE TEMP SEQUENCE ${tally}`);
}

/** What a work's query has counted. */
export async function readTallies(session: Session, { tallies }: SqlWork): Promise<Record<string, number> | undefined> {
  if (!tallies) return undefined;
  const counts: Record<string, number> = {};
  for (const tally of tallies) {
    const [row] = await session.all(`SELECT nextval(${literal(tally)}) - 1 AS count`);
    counts[tally] = Number(row?.count);
  }
  return counts;
}
