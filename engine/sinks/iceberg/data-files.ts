import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import type { Session } from '../../duckdb/session.ts';
import { identifier, literal } from '../../duckdb/sql-text.ts';
import { known } from '../../errors.ts';
import { childrenOf, type Field, withSqlNames } from '../../iceberg/schema.ts';
import type { Column } from '../../model/column.ts';
import { uniqueNames } from '../encoding.ts';
import type { LocalPart } from '../parts.ts';
import { stretchesOf } from '../stretches.ts';
import { type FilePlan, planFor } from './base.ts';
import { type Given, misfitError, misfitIn, storedSql, widerType } from './casts.ts';
import { partitionSources, partitionTextSql } from './partition-sql.ts';
import { columnFacts, type FileFacts, type ReturnedStatistics } from './statistics.ts';

/** Writes a query's rows as data files of a table. If a value needs a wider type than its column's, it starts again. */
export async function writeDataFiles(
  session: Session,
  query: string,
  columns: readonly Column[],
  files: string,
): Promise<LocalPart[]> {
  const plan = planFor(files, columns);
  const given = givenFor(columns, (_, position) => `c${position}`);
  const rows = `(${query}) AS result(${columns.map((_, position) => `c${position}`).join(', ')})`;
  const original = withSqlNames(plan.shape.fields);
  const widened: Record<number, string> = {};
  for (;;) {
    const fields = original.map((field) => ({ ...field, type: widened[field.id] ?? field.type }));
    const values = fields.map((field) => `${storedSql(field, given(field))} AS f${field.id}`);
    try {
      const stored = `SELECT ${values.join(', ')} FROM ${rows}`;
      return await writeStored(session, stored, { ...plan, shape: { ...plan.shape, fields } }, widened);
    } catch (error) {
      const misfit = misfitIn(error);
      const field = original.find(({ id }) => id === misfit?.id);
      if (!misfit || !field) throw error;
      const wider = misfit.value !== undefined && !widened[field.id] && widerType(field, known(given(field)));
      if (!wider) throw misfitError(field, misfit);
      widened[field.id] = wider;
    }
  }
}

/** Finds the result's column for a field that has its name in SQL. */
export function givenFor(
  columns: readonly Column[],
  sqlOf: (column: Column, position: number) => string,
): (field: Field) => Given | undefined {
  const named = uniqueNames(columns).map(
    (one, at) => [one.name.toLowerCase(), { ...one, sql: sqlOf(one, at) }] as const,
  );
  const byName = new Map(named);
  return ({ name }) => byName.get(name.toLowerCase());
}

async function writeStored(
  session: Session,
  query: string,
  plan: FilePlan,
  widened: FileFacts['widened'],
): Promise<LocalPart[]> {
  const { fields } = plan.shape;
  const keys = partitionSources(plan.shape, ({ id }) => `f${id}`).map((field) => partitionTextSql(field, session));
  const values = fields.map(({ id }) => `f${id}`);
  const stretches =
    keys.length > 0 ? await stretchesOf({ from: `(${query})`, keys, values }, session) : [{ texts: [], query }];
  const named = fields.map(({ id, name }) => `f${id} AS ${identifier(name)}`).join(', ');
  const folder = literal(join(session.scratch, randomUUID()));
  const options = `FORMAT parquet, COMPRESSION ${plan.codec}, FIELD_IDS {${fieldIds(fields)}},
    FILE_SIZE_BYTES ${plan.targetBytes}, FILENAME_PATTERN '{uuid}', APPEND, RETURN_STATS`;
  const parts: LocalPart[] = [];
  for (const stretch of stretches) {
    const written = await session.all<{ filename: string; count: bigint; column_statistics: ReturnedStatistics }>(
      `COPY (SELECT ${named} FROM (${stretch.query})) TO ${folder} (${options})`,
    );
    for (const { filename, count, column_statistics } of written.filter((file) => file.count > 0n)) {
      const facts: FileFacts = { partition: stretch.texts, columns: columnFacts(fields, column_statistics), widened };
      parts.push({ file: filename, folder: '', rows: Number(count), facts });
    }
  }
  return parts;
}

function fieldIds(fields: readonly Field[]): string {
  const idsOf = ({ id, type }: Field): string =>
    typeof type === 'string' ? String(id) : `{__duckdb_field_id: ${id}, ${fieldIds(childrenOf(type))}}`;
  return withSqlNames(fields)
    .map((field) => `${identifier(field.name)}: ${idsOf(field)}`)
    .join(', ');
}
