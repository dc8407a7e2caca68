// What the model of AWS assumes. Nothing here was measured on AWS: these are its quotas, its us-east-1 prices with no
// free tier, and users' reports.
import { dataPath } from '../store/work-area.ts';
import { MB } from '../units.ts';

export const AWS = {
  /** The stack's default, and the most that a new account may have. */
  functionBytes: 3008 * MB,
  /** The default quota of an established account. */
  concurrency: 1000,
  coldStartSeconds: 1.5,
  /** A function gains at most 1,000 environments in 10 seconds. */
  environments: { count: 1000, seconds: 10 },
  /** A function's network. A mapper on one thread is faster, so this is what bounds it. */
  networkBytesPerSecond: 78e6,
  /** Of compressed shuffle data, as measured on one local thread. */
  reducerBytesPerSecond: 30e6,
  /** Reading the spec, starting DuckDB's query, and writing the data and the outcome. */
  taskOverheadSeconds: 0.4,
  /** A state that calls Plan, Advance or Publish, with the requests for the ledger that it makes one after another. */
  stepOverheadSeconds: 0.3,
  inlineLanes: 40,
  inlineMapSeconds: 1,
  distributedMapSeconds: 8,
  childrenPerSecond: 100,
  transitionsPerSecond: 5000,
  listing: { objects: 1000, seconds: 0.1 },
  /** Of one copy within S3. */
  copyBytesPerSecond: 100e6,
  dollars: { gigabyteSecond: 0.0000166667, call: 0.2 / 1e6, transition: 0.000025, gigabyteFromOtherRegion: 0.02 },
} as const;

/** A kind of bucket. */
export interface Storage {
  readonly requestSeconds: number;
  /** Of a new prefix, or of a directory bucket. */
  readonly readsPerSecond: number;
  /** Past this many pieces in a shuffle, reading them takes longer than a merging stage does. */
  readonly maxPieces: number;
  readonly dollars: { readonly get: number; readonly put: number; readonly gigabyteWrittenAndRead: number };
}

export const S3: Storage = {
  requestSeconds: 0.03,
  readsPerSecond: 5500,
  maxPieces: 65_536,
  dollars: { get: 0.0004 / 1000, put: 0.005 / 1000, gigabyteWrittenAndRead: 0 },
};

/** Its limit on pieces is that of Advance, which writes each into a spec. */
const S3_EXPRESS: Storage = {
  requestSeconds: 0.005,
  readsPerSecond: 200_000,
  maxPieces: 262_144,
  dollars: { get: 0.00003 / 1000, put: 0.00113 / 1000, gigabyteWrittenAndRead: 0.0032 + 0.0006 },
};

/** What holds a work area's shuffle. A folder counts as S3. */
export function storageOf(work: string): Storage {
  return /^s3:\/\/[^/]+--x-s3\//.test(dataPath(work, '')) ? S3_EXPRESS : S3;
}
