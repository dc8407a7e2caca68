import { rmSync } from 'node:fs';
import { literal } from '../../duckdb/sql-text.ts';
import { FanjoinError, messageOf } from '../../errors.ts';
import type { ReadContext } from '../../formats/format.ts';
import { ParquetFile } from '../../formats/parquet/parquet-file.ts';
import type { Pinned } from '../../model/object.ts';
import type { Store } from '../../store/store.ts';

/** One line of a commit, or one row of a checkpoint. Only what reading needs is declared. */
export interface Action {
  readonly add?: AddedFile | null;
  readonly remove?: Pick<AddedFile, 'path' | 'deletionVector'> | null;
  readonly metaData?: Metadata | null;
  readonly protocol?: Protocol | null;
  readonly sidecar?: { readonly path: string; readonly sizeInBytes: number } | null;
  readonly commitInfo?: { readonly timestamp?: number; readonly inCommitTimestamp?: number } | null;
}

export interface AddedFile {
  /** A URI, most often relative to the table. */
  readonly path: string;
  readonly size: number;
  readonly modificationTime?: number;
  readonly partitionValues?: Readonly<Record<string, string | null>> | null;
  /** JSON. */
  readonly stats?: string | null;
  readonly deletionVector?: VectorDescriptor | null;
}

export interface VectorDescriptor {
  /** `u` for a file named by a UUID, `p` for any path, and `i` for inline. */
  readonly storageType: string;
  readonly pathOrInlineDv: string;
  readonly offset?: number | null;
  readonly sizeInBytes: number;
  readonly cardinality: number;
}

export interface Metadata {
  readonly format?: { readonly provider?: string } | null;
  readonly schemaString: string;
  readonly partitionColumns?: readonly string[] | null;
  readonly configuration?: Readonly<Record<string, string>> | null;
}

export interface Protocol {
  readonly minReaderVersion: number;
  readonly readerFeatures?: readonly string[] | null;
}

const TEXT_MAP = 'MAP(VARCHAR, VARCHAR)';
const VECTOR =
  'STRUCT(storageType VARCHAR, pathOrInlineDv VARCHAR, "offset" BIGINT, sizeInBytes BIGINT, cardinality BIGINT)';
/** A cast matches members by name, so it drops those that are not needed and fills in those that a writer left out. */
const CHECKPOINT_TYPES = {
  add: `STRUCT(path VARCHAR, size BIGINT, modificationTime BIGINT, partitionValues ${TEXT_MAP}, stats VARCHAR, deletionVector ${VECTOR})`,
  metaData: `STRUCT(format STRUCT(provider VARCHAR), schemaString VARCHAR, partitionColumns VARCHAR[], configuration ${TEXT_MAP})`,
  protocol: 'STRUCT(minReaderVersion INTEGER, readerFeatures VARCHAR[])',
  sidecar: 'STRUCT(path VARCHAR, sizeInBytes BIGINT)',
};

export async function readCommit(path: string, store: Store): Promise<Action[]> {
  const object = await store.get(path);
  if (!object)
    throw new FanjoinError('changed', `${path} was removed while the run was reading it. Run the job again.`);
  const lines = object.body
    .toString()
    .split('\n')
    .filter((line) => line.trim() !== '');
  try {
    if (lines.length === 0) throw new Error('it is empty');
    return lines.map((line) => JSON.parse(line) ?? {});
  } catch (error) {
    throw new FanjoinError('data', `${path} is not a whole entry of a Delta log: ${messageOf(error)}.`);
  }
}

/** One file of a checkpoint. Its files may be too many to hold with their statistics, so they are streamed. */
export interface CheckpointPart extends Disposable {
  actions(kinds: readonly (keyof typeof CHECKPOINT_TYPES)[]): AsyncIterable<Action>;
}

export async function openCheckpointPart(object: Pinned, context: ReadContext): Promise<CheckpointPart> {
  if (object.path.endsWith('.json')) {
    const actions = await readCommit(object.path, context.store);
    return {
      async *actions(kinds) {
        yield* actions.filter((action) => kinds.some((kind) => action[kind]));
      },
      [Symbol.dispose]: () => {},
    };
  }
  const file = await ParquetFile.open(object, context);
  await file.fetch([{ start: 0, end: object.bytes }]);
  const columns = await file.query<{ column_name: string; column_type: string }>(
    (path) => `DESCRIBE FROM read_parquet(${path}, hive_partitioning = false)`,
  );
  const present = new Set(columns.map(({ column_name }) => column_name));
  // A writer may keep statistics in a checkpoint only as a struct.
  const isParsed = columns.some(
    ({ column_name, column_type }) => column_name === 'add' && / stats_parsed STRUCT\(/.test(column_type),
  );
  const cellOf = (kind: keyof typeof CHECKPOINT_TYPES): string => {
    const cell = `CAST("${kind}" AS ${CHECKPOINT_TYPES[kind]})`;
    if (kind !== 'add' || !isParsed) return cell;
    return `CASE WHEN "add" IS NOT NULL THEN struct_update(${cell}, stats := coalesce((${cell}).stats, to_json("add".stats_parsed)::VARCHAR)) END`;
  };
  return {
    async *actions(kinds) {
      const held = kinds.filter((kind) => present.has(kind));
      if (held.length === 0) return;
      const members = held.map((kind) => `${kind}: ${cellOf(kind)}`);
      const rows = await context.session.stream(
        `SELECT to_json({${members.join(', ')}})::VARCHAR FROM read_parquet(${literal(file.file)}, hive_partitioning = false)
         WHERE ${held.map((kind) => `"${kind}" IS NOT NULL`).join(' OR ')}`,
      );
      for await (const chunk of rows.yieldRowsJs()) for (const [text] of chunk) yield JSON.parse(text as string);
    },
    [Symbol.dispose]: () => {
      if (file.file !== object.path) rmSync(file.file, { force: true });
    },
  };
}
