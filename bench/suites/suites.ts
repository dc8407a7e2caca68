import { MB } from '../../engine/units.ts';
import { type DataSet, shuffled, tpc } from './data.ts';
import { events } from './events.ts';

/** Queries that each engine runs one after another in one warm process. */
export interface Suite {
  readonly name: string;
  readonly data: DataSet;
  /** At a scale of 1. Setting it makes a job fan out, as it does on Lambda. */
  readonly splitSize: number;
  /** fanjoin runs it on MinIO as well as on a folder. */
  readonly minio?: boolean;
  /** fanjoin runs it from Iceberg tables as well as from plain files. */
  readonly iceberg?: boolean;
  /** Trino and Spark run it too. */
  readonly peers?: boolean;
}

const tpch = tpc('tpch', 10);

export const SUITES: readonly Suite[] = [
  { name: 'tpch', data: tpch, splitSize: 128 * MB, peers: true },
  { name: 'tpch-random', data: shuffled(tpch), splitSize: 128 * MB },
  { name: 'events', data: events, splitSize: 128 * MB },
  { name: 'tpch-minio', data: tpch, splitSize: 128 * MB, minio: true },
  { name: 'tpch-iceberg', data: tpch, splitSize: 128 * MB, iceberg: true },
  { name: 'tpcds', data: tpc('tpcds', 1), splitSize: 16 * MB },
];
