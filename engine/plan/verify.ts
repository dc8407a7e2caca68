import type { Session } from '../duckdb/session.ts';
import { emptyRelation, identifier } from '../duckdb/sql-text.ts';
import { messageOf } from '../errors.ts';
import type { Column } from '../model/column.ts';
import type { Output } from './distribute/stages.ts';
import { Unsupported } from './unsupported.ts';

/** `query` with each of these tables defined, and empty. It starts on the second line. */
export function overEmpty(tables: readonly { name: string; columns: readonly Column[] }[], query: string): string {
  const ctes = tables.map(({ name, columns }) => `${identifier(name)} AS (${emptyRelation(columns)})`);
  return `${ctes.length > 0 ? `WITH ${ctes.join(', ')} ` : ''}SELECT * FROM (\n${query}\n)`;
}

/** Has DuckDB confirm that a stage's SQL binds, and gives the types that the stage promises. */
export async function verify({ stage, inputs }: Output, session: Session): Promise<void> {
  const failure = (detail: string): Unsupported =>
    new Unsupported(`a rewritten part that DuckDB did not confirm (${detail.split('\n')[0]})`);
  if (stage.work.kind !== 'sql') return;
  const actual = await session.describe(overEmpty(inputs, stage.work.sql)).catch((error) => {
    throw failure(messageOf(error));
  });
  const promised = [...stage.columns.map(({ type }) => type), ...(stage.buckets ? ['INTEGER'] : [])].join(', ');
  const found = actual.map(({ type }) => type).join(', ');
  if (found !== promised) throw failure(`it gives ${found}, not ${promised}`);
}
