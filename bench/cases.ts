import { known } from '../engine/errors.ts';
import type { JobInput } from '../index.ts';
import * as inputs from './inputs.ts';
import { LOG_CASES } from './logs.ts';

export interface Case {
  readonly name: string;
  readonly sql: string;
  readonly tables: Readonly<Record<string, inputs.Input>>;
  readonly settings?: Pick<JobInput, 'strategy' | 'checks' | 'expect' | 'splitSize'>;
  /** Write a folder of Parquet, not one CSV file. */
  readonly parquet?: boolean;
  /** Time a second run, with the cache, after this has been added to `transactions`. */
  readonly rerun?: { readonly adding?: inputs.Input };
  /** A TypeScript job to run in place of the SQL. */
  readonly module?: string;
  /** Whatever the scale of the others. */
  readonly scale?: number;
  /** Spark and Hadoop have this job too. */
  readonly peers?: boolean;
}

const { users, transactions, products, newTransactions } = inputs;
const tables = { users, transactions };
const shuffle = { strategy: 'shuffle' } as const;
const fannedOut = { splitSize: '128MB' };
const guards = {
  checks: { minRows: 1, unique: ['product_id'], notNull: ['product_id'], always: 'locations <= 200' },
  expect: { users: { relationship: 'many-to-one', maxUnmatched: '10%' } },
} as const;
const perProduct = (value: string): string =>
  `SELECT product_id, ${value} AS locations FROM transactions LEFT JOIN users USING (user_id) GROUP BY product_id`;

const distinct = { sql: perProduct('count(DISTINCT location_id)'), tables };
// Only a plain column is counted in bitmaps, so this takes the textbook plan of two full shuffles.
const withoutBitmaps = { sql: perProduct("count(DISTINCT nullif(location_id, ''))"), tables };
const counts = { sql: perProduct('count(location_id)'), tables };
const skewed = { ...distinct, tables: { users, transactions: inputs.skewedTransactions } };
const integers = { ...distinct, tables: { users: inputs.integerUsers, transactions: inputs.integerTransactions } };
const wide = { sql: 'SELECT * FROM transactions LEFT JOIN users USING (user_id)', tables, parquet: true };
const perUser = {
  sql: 'SELECT user_id, count(*) AS n, sum(amount) AS spent FROM transactions GROUP BY user_id',
  tables: { transactions },
};
const PER_CATEGORY =
  'SELECT category, sum(amount) AS revenue FROM transactions JOIN products USING (product_id) GROUP BY category';
const smallFiles = { sql: PER_CATEGORY, tables: { transactions: inputs.smallParquetFiles, products } };
const revenueOf = (input: inputs.Input): Pick<Case, 'sql' | 'tables'> => ({
  sql: 'SELECT product_id, count(*) AS n, sum(amount) AS revenue FROM transactions GROUP BY product_id',
  tables: { transactions: input },
});

export const CASES: readonly Case[] = [
  { name: 'join-shuffle', ...distinct, settings: shuffle, peers: true },
  { name: 'join', ...distinct, peers: true },
  { name: 'join-checked', ...distinct, settings: guards },
  { name: 'join-shuffle-checked', ...distinct, settings: { ...shuffle, ...guards } },
  { name: 'join-typescript', ...distinct, module: 'examples/left-join-mapreduce/job.ts', peers: true },
  { name: 'join-shuffle-twice', ...withoutBitmaps, settings: shuffle },
  { name: 'tiny', ...distinct, scale: 1e-6 },
  { name: 'counts', ...counts },
  { name: 'counts-1%-more', ...counts, rerun: { adding: newTransactions } },
  { name: 'counts-unchanged', ...counts, rerun: {} },
  { name: 'join-shuffle-1%-more', ...distinct, settings: shuffle, rerun: { adding: newTransactions } },
  { name: 'join-shuffle-unchanged', ...distinct, settings: shuffle, rerun: {} },
  { name: 'map-side-join', sql: PER_CATEGORY, tables: { transactions, products } },
  { name: 'wide-join', ...wide },
  { name: 'wide-join-shuffle', ...wide, settings: shuffle },
  { name: 'many-groups', ...perUser },
  { name: 'many-groups-shuffle', ...perUser, settings: shuffle },
  { name: 'skew', ...skewed },
  { name: 'skew-shuffle', ...skewed, settings: shuffle },
  { name: 'integer-keys', ...integers },
  { name: 'integer-keys-shuffle', ...integers, settings: shuffle },
  { name: 'join-jsonl', ...distinct, tables: { users, transactions: known(inputs.formats.jsonl) } },
  ...Object.entries({ ...inputs.formats, ...inputs.packedFormats }).map(([name, input]) => ({
    name,
    ...revenueOf(input),
  })),
  { name: 'small-parquet-files', ...smallFiles },
  { name: 'small-parquet-files-fanned-out', ...smallFiles, settings: fannedOut },
  ...LOG_CASES,
  ...Object.entries(inputs.formats).map(([name, input]) => ({
    name: `${name}-fanned-out`,
    ...revenueOf(input),
    settings: fannedOut,
  })),
  {
    name: 'many-types',
    sql: 'SELECT sensor, max(taken), max(level), sum(price), count_if(valid) FROM readings GROUP BY sensor',
    tables: { readings: inputs.readings },
  },
  {
    name: 'american-dates',
    sql: 'SELECT day, sum(amount) AS revenue FROM transactions GROUP BY day',
    tables: { transactions: inputs.americanDates },
  },
];
