import { identifier } from '../../duckdb/sql-text.ts';
import { known } from '../../errors.ts';
import { jsonText } from '../../iceberg/json.ts';
import { sqlType, withSqlNames } from '../../iceberg/schema.ts';
import type { Column } from '../../model/column.ts';
import type { Destination, Fit } from '../sink.ts';
import { type Base, planFor } from './base.ts';
import { storedSql } from './casts.ts';
import { givenFor } from './data-files.ts';
import { partitionSources, transformSql } from './partition-sql.ts';

/** Refuses a result that the table cannot take, before any of it is computed. */
export function fit({ base }: Destination<Base>, columns: readonly Column[] | undefined): Fit {
  const { files } = known(base);
  if (!columns) return { table: files, partitionBy: [], keys: [] };
  const plan = planFor(files, columns);
  const given = givenFor(columns, ({ name }) => identifier(name));
  for (const field of withSqlNames(plan.shape.fields)) storedSql(field, given(field));
  const sources = partitionSources(
    plan.shape,
    (field) => `TRY_CAST(${given(field)?.sql ?? 'NULL'} AS ${sqlType(field.type)})`,
  );
  return {
    table: jsonText(plan),
    partitionBy: sources.map(({ name }) => name),
    keys: sources.filter(({ kind }) => kind !== 'bucket' && kind !== 'void').map(transformSql),
  };
}
