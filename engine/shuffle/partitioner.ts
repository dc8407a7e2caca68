import { join } from 'node:path';
import type { Session } from '../duckdb/session.ts';
import { literal } from '../duckdb/sql-text.ts';
import type { Column } from '../model/column.ts';
import type { ShuffleObject } from '../model/piece.ts';
import { encodeColumns, SHUFFLE_FORMAT, storedName } from './encoding.ts';

export interface ShuffleFiles {
  /** In the session's scratch folder, to be joined into one object. */
  readonly files: readonly string[];
  readonly index: ShuffleObject['index'];
}

interface WrittenFile {
  readonly filename: string;
  readonly count: bigint;
  readonly file_size_bytes: bigint;
}

const ONLY_FILE = { bucket: 0, sequence: 0 };

/**
 * The partitioner: runs the query and writes its rows as Parquet. With `bucketsPerFile`, the query's last column is the
 * bucket, and that many neighbouring buckets share a file, indexed under the first of them. A file of several buckets
 * keeps that column, so that a merging stage can finish the job.
 */
export async function writeShuffle(
  session: Session,
  query: string,
  columns: readonly Column[],
  bucketsPerFile: number | undefined,
  keepsOrder = false,
): Promise<ShuffleFiles> {
  const names = columns.map((_, position) => storedName(position));
  const selected = [encodeColumns(columns)];
  const options = [SHUFFLE_FORMAT, 'RETURN_STATS', 'OVERWRITE'];
  if (bucketsPerFile !== undefined) {
    const bucket = storedName(columns.length);
    names.push(bucket);
    if (bucketsPerFile > 1) selected.push(`${bucket}::INTEGER AS ${bucket}`);
    selected.push(`(${bucketsPerFile > 1 ? `${bucket} - ${bucket} % ${bucketsPerFile}` : bucket})::INTEGER AS bucket`);
    options.push('PARTITION_BY (bucket)');
    if (keepsOrder) {
      selected.push('row_number() OVER () AS place');
      options.push('ORDER_BY (place)');
    }
  }
  const written = await session.all<WrittenFile>(
    `COPY (SELECT ${selected.join(', ')} FROM (\n${query}\n) AS result(${names.join(', ')}))
     TO ${literal(join(session.scratch, 'shuffle'))} (${options.join(', ')})`,
  );
  const entries = written
    .filter(({ count }) => count > 0n)
    .map((file) => ({ ...file, ...(bucketsPerFile === undefined ? ONLY_FILE : placeOf(file.filename)) }))
    .sort((a, b) => a.bucket - b.bucket || a.sequence - b.sequence);
  return {
    files: entries.map(({ filename }) => filename),
    index: entries.map((entry) => [entry.bucket, Number(entry.file_size_bytes), Number(entry.count)]),
  };
}

/** DuckDB starts another file for a bucket when it has too many open. */
function placeOf(file: string): { bucket: number; sequence: number } {
  const [, bucket, sequence] = /bucket=(\d+)\/data_(\d+)\.parquet$/.exec(file) ?? [];
  if (bucket === undefined) throw new Error('INTERNAL Error: a stage routed rows to a NULL or negative bucket.');
  return { bucket: Number(bucket), sequence: Number(sequence) };
}
