import type { Session } from '../duckdb/session.ts';
import type { Column } from '../model/column.ts';
import type { SqlWork } from '../model/stage.ts';

/** A query for a task's rows, and their columns. */
export interface TaskQuery {
  readonly sql: string;
  readonly columns: readonly Column[];
}

/** Gets a task's work ready to be written. Repeatable, since an input that needs normalizing makes a task start again. */
export async function prepareQuery(session: Session, work: SqlWork, columns: readonly Column[]): Promise<TaskQuery> {
  for (const statement of work.prelude ?? []) await session.run(statement);
  if (columns.length > 0) return { sql: work.sql, columns };
  await session.run(`CREATE OR REPLACE TEMP TABLE __result AS\n${work.sql}`);
  return { sql: 'FROM __result', columns: await session.describe('FROM __result') };
}
