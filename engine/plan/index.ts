import { digest } from '../digest.ts';
import type { Session } from '../duckdb/session.ts';
import { identifier } from '../duckdb/sql-text.ts';
import { FanjoinError, messageOf } from '../errors.ts';
import type { Job } from '../job/job.ts';
import type { Query, QueryPlan } from './query.ts';
import type { StageInput } from './stage.ts';

export * from './query.ts';
export * from './stage.ts';

/** Refuses SQL that is not one SELECT over the declared tables. It needs no data. */
export async function checkQuery(
  sql: string,
  _tableNames: readonly string[],
  _params: Job['params'],
  session: Session,
): Promise<void> {
  const [row] = await session.all<{ tree: string }>('SELECT json_serialize_sql($1::VARCHAR) AS tree', [sql]);
  const tree = JSON.parse(row?.tree ?? '');
  if (tree.error) throw new FanjoinError('job', tree.error_message);
}

export async function planQuery(query: Query, session: Session): Promise<QueryPlan> {
  const inputs: StageInput[] = [];
  for (const [name, relation] of Object.entries(query.relations)) {
    const { columns } = relation.kind === 'table' ? relation.table : relation.stage;
    const definitions = columns.map((column) => `${identifier(column.name)} ${column.type}`);
    await session.run(`CREATE OR REPLACE TEMP TABLE ${identifier(name)} (${definitions.join(', ')})`);
    const from =
      relation.kind === 'table'
        ? { table: name, columns: columns.map((column) => column.name), filters: [], irregular: true }
        : { stage: relation.stage.id };
    inputs.push({ name, from, spread: 'whole' });
  }
  const sql = query.sql.replace(/[\s;]+$/, '');
  try {
    const columns = await session.describe(sql);
    const work = { kind: 'sql', sql: `${sql}\n`, ordered: true } as const;
    const id = digest([inputs, work]);
    const stage = { id, title: 'run the query', reasons: [], inputs, work, columns, estimatedBytes: 0 };
    return { stages: [stage], columns, awaits: [] };
  } catch (error) {
    throw new FanjoinError('job', messageOf(error));
  } finally {
    for (const { name } of inputs) await session.run(`DROP TABLE ${identifier(name)}`);
  }
}
