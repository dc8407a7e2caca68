import { randomUUID } from 'node:crypto';
import { DuckDBScalarFunction, INTEGER, VARCHAR } from '@duckdb/node-api';
import type { Session } from '../../duckdb/session.ts';
import { identifier } from '../../duckdb/sql-text.ts';
import { known } from '../../errors.ts';
import { unsupported } from '../../iceberg/refusals.ts';
import { type Field, pathTo, sqlType } from '../../iceberg/schema.ts';
import { bucketOf, type Partitioning, withTypes } from '../../iceberg/transforms.ts';
import { fromText, HOUR_MICROS, textSql, toText } from '../../iceberg/values.ts';
import type { Shape } from './shape.ts';

/** A field of the partition spec, and SQL for the value that it is computed from. */
export interface PartitionSource extends Partitioning {
  readonly source: string;
}

export function partitionSources(
  { fields, partition }: Shape,
  columnSql: (column: Field) => string,
): PartitionSource[] {
  return partition.map((field) => {
    const path = pathTo(field['source-id'], { type: 'struct', fields });
    const [column, ...members] = field.transform === 'void' ? [] : known(path);
    const source = column ? [`(${columnSql(column)})`, ...members.map(({ name }) => identifier(name))] : ['NULL'];
    return { ...withTypes(field, (path?.at(-1)?.type ?? 'string') as string), source: source.join('.') };
  });
}

/** SQL for a row's partition value. A bucket takes a function that only a task's own session has. */
export function transformSql({ source, sourceType, kind, width, transform }: PartitionSource): string {
  // Arithmetic on a zoned timestamp goes through a calendar, which is many times slower.
  const time = sourceType === 'timestamptz' ? `make_timestamp(epoch_us(${source}))` : source;
  switch (kind) {
    case 'identity':
    case 'void':
      return source;
    case 'year':
      return `year(${time}) - 1970`;
    case 'month':
      return `(year(${time}) - 1970) * 12 + month(${time}) - 1`;
    case 'day':
      return `CAST(${time} AS DATE)`;
    case 'hour':
      return `${roundedDown(`epoch_us(${source})`, String(HOUR_MICROS))} // ${HOUR_MICROS}`;
    case 'truncate':
      if (sourceType === 'string' || sourceType === 'binary') return `${source}[1:${width}]`;
      return `CAST(${roundedDown(source, toText(sourceType, BigInt(width)))} AS ${sqlType(sourceType)})`;
    default:
      throw unsupported('The output', `the partition transform ${transform}`);
  }
}

/** SQL for a row's partition value as text that `fromText` reads. */
export function partitionTextSql(field: PartitionSource, session: Session): string {
  if (field.kind !== 'bucket') return textSql(transformSql(field), field.type);
  return `${registerBucket(field, session)}(${textSql(field.source, field.sourceType)})::VARCHAR`;
}

function roundedDown(value: string, step: string): string {
  return `(${value} - (${value} % ${step} + ${step}) % ${step})`;
}

/** DuckDB has no Murmur3. */
function registerBucket({ sourceType, width }: Partitioning, { connection }: Session): string {
  const name = `bucket_${randomUUID().replaceAll('-', '')}`;
  const bucket = DuckDBScalarFunction.create({
    name,
    parameterTypes: [VARCHAR],
    returnType: INTEGER,
    mainFunction: (_, input, output) => {
      const texts = input.getColumnVector(0);
      for (let row = 0; row < input.rowCount; row++) {
        const text = texts.getItem(row) as string | null;
        const value = text === null ? undefined : fromText(sourceType, text);
        output.setItem(row, value === undefined ? null : bucketOf(value, sourceType, width));
      }
      output.flush();
    },
  });
  connection.registerScalarFunction(bucket);
  return name;
}
