import { FanjoinError } from '../../errors.ts';
import { openCatalog } from '../../iceberg/catalogs/catalog.ts';
import { jsonText, parseJson } from '../../iceberg/json.ts';
import type { Metadata } from '../../iceberg/metadata.ts';
import type { IcebergTable } from '../../iceberg/table.ts';
import type { Column } from '../../model/column.ts';
import type { Address } from '../../model/job.ts';
import { describeAddress } from '../../model/job.ts';
import type { Store } from '../../store/store.ts';
import { MB } from '../../units.ts';
import { evolve, NO_SHAPE, type Shape, type ShapeRequest, shapeOf } from './shape.ts';

/** The version of a table that a run starts from. Plain data. */
export interface Base {
  /** Undefined if there is no table yet. */
  readonly uuid?: string;
  readonly snapshotId?: string;
  readonly sequence: number;
  /** A `FilePlan`, as JSON that may hold long integers. */
  readonly files: string;
  /** The job reads this table too, so its result stands only while the table does. */
  readonly readsItself: boolean;
}

/** How tasks are to write a table's data files. */
export interface FilePlan extends ShapeRequest {
  readonly shape: Shape;
  readonly codec: string;
  readonly targetBytes: number;
}

const CODECS = ['snappy', 'zstd', 'gzip', 'uncompressed'];
/** A file is what an upsert rewrites, so it is kept to the size of a split. */
const TARGET_BYTES = 128 * MB;

export async function loadWritable(address: Address, store: Store): Promise<IcebergTable | undefined> {
  const table = await (await openCatalog(address, store)).load('write');
  if (table?.metadata['format-version'] !== 1) return table;
  const advice = "Set the table's format-version to 2 first.";
  throw new FanjoinError(
    'job',
    `${describeAddress(address)} is of Iceberg format version 1, and fanjoin writes 2. ${advice}`,
  );
}

export function baseOf(metadata: Metadata | undefined, request: ShapeRequest, readsItself: boolean): Base {
  const { 'write.parquet.compression-codec': codec = '', 'write.target-file-size-bytes': bytes } =
    metadata?.properties ?? {};
  const files: FilePlan = {
    partitionBy: request.partitionBy,
    isReplaced: request.isReplaced || !metadata,
    shape: metadata ? shapeOf(metadata) : NO_SHAPE,
    codec: CODECS.find((known) => known === codec.toLowerCase()) ?? 'snappy',
    targetBytes: Number(bytes) > 0 ? Number(bytes) : TARGET_BYTES,
  };
  return {
    uuid: metadata?.['table-uuid'],
    snapshotId: metadata?.['current-snapshot-id']?.toString(),
    sequence: metadata?.['last-sequence-number'] ?? 0,
    files: jsonText(files),
    readsItself,
  };
}

export function parsePlan(files: string): FilePlan {
  return parseJson(files) as FilePlan;
}

/** The plan once the result's columns are known. It is the same on the next run, whose tasks can then be reused. */
export function planFor(files: string, columns: readonly Column[]): FilePlan {
  const plan = parsePlan(files);
  return {
    shape: evolve(plan.shape, columns, plan),
    isReplaced: false,
    codec: plan.codec,
    targetBytes: plan.targetBytes,
  };
}
