import { readFileSync } from 'node:fs';
import { GB, MB, TB } from '../../engine/units.ts';
import type { Random, SyntheticTable } from './synthetic-store.ts';

export interface PlanningCase {
  readonly name: string;
  readonly sql: string;
  readonly tables: Readonly<Record<string, SyntheticTable & { readonly columns: readonly string[] }>>;
}

const OBJECT_BYTES = 256 * MB;

/** Each column's value in a row. */
type Columns = Record<string, (random: Random, number: number) => string | number>;

/** A table of tab-separated text, with as many objects as so many rows fill. */
function table(rows: number, columns: Columns): PlanningCase['tables'][string] {
  const row = (random: Random, number: number): string =>
    Object.values(columns)
      .map((value) => value(random, number))
      .join('\t');
  const sample = Array.from({ length: Math.min(rows, 100) }, (_, at) =>
    row((below) => Math.floor((below * at) / 100), at),
  );
  const bytes = (rows * (sample.join('\n').length + 1)) / sample.length;
  const objects = Math.ceil(bytes / OBJECT_BYTES);
  return { objects, objectBytes: Math.round(bytes / objects), row, columns: Object.keys(columns) };
}

/** The same table, in objects of 256 MB that come to so many bytes. */
function filling(bytes: number, sized: PlanningCase['tables'][string]): PlanningCase['tables'][string] {
  return { ...sized, objects: Math.round(bytes / OBJECT_BYTES), objectBytes: OBJECT_BYTES };
}

const oneOf =
  (count: number, prefix = '') =>
  (random: Random) =>
    `${prefix}${1 + random(count)}`;
const money = (random: Random): string => `${random(100_000)}.${10 + random(90)}`;
const day = (random: Random): string => new Date(Date.UTC(1992, 0, 1 + random(2500))).toISOString().slice(0, 10);
const words = (length: number) => (random: Random) => `a${random(1e9).toString(36)} `.padEnd(length, 'lorem ipsum');

/** The benchmark's tables: a twentieth users, and the rest transactions. */
function shop(bytes: number): PlanningCase['tables'] {
  const users = Math.round(bytes / 20 / 17);
  const sale = { transaction_id: oneOf(8 * users, 't'), product_id: oneOf(20_000, 'p'), user_id: oneOf(users, 'u') };
  return {
    users: filling(bytes / 20, table(users, { user_id: oneOf(users, 'u'), location_id: oneOf(200, 'L') })),
    transactions: filling(bytes * 0.95, table(8 * users, { ...sale, quantity: oneOf(10), amount: money })),
  };
}

/** TPC-H's tables, with its numbers of rows and of distinct values, in no order. Scale 1,000 is about a terabyte. */
function tpch(scale: number): PlanningCase['tables'] {
  const [suppliers, customers, parts, orders] = [1e4 * scale, 15e4 * scale, 2e5 * scale, 15e5 * scale];
  const [supplier, customer, part, order, nation] = [
    oneOf(suppliers),
    oneOf(customers),
    oneOf(parts),
    oneOf(orders),
    oneOf(25),
  ];
  const counted = (prefix: string) => (_: Random, number: number) => `${prefix}${number + 1}`;
  const share = (random: Random): string => `0.0${random(10)}`;
  const party = (x: string): Columns => ({
    [`${x}_name`]: words(18),
    [`${x}_address`]: words(25),
    [`${x}_nationkey`]: nation,
    [`${x}_phone`]: words(15),
    [`${x}_acctbal`]: money,
    [`${x}_comment`]: words(65),
  });
  return {
    region: table(5, { r_regionkey: counted(''), r_name: counted('REGION'), r_comment: words(60) }),
    nation: table(25, {
      n_nationkey: counted(''),
      n_name: counted('NATION'),
      n_regionkey: oneOf(5),
      n_comment: words(70),
    }),
    supplier: table(suppliers, { s_suppkey: supplier, ...party('s') }),
    customer: table(customers, { c_custkey: customer, ...party('c'), c_mktsegment: oneOf(5, 'SEGMENT') }),
    part: table(parts, {
      p_partkey: part,
      p_name: words(33),
      p_mfgr: oneOf(5, 'Manufacturer#'),
      p_brand: oneOf(25, 'Brand#'),
      p_type: oneOf(150, 'STANDARD PLATED T'),
      p_size: oneOf(50),
      p_container: oneOf(40, 'SM BOX'),
      p_retailprice: money,
      p_comment: words(14),
    }),
    partsupp: table(4 * parts, {
      ps_partkey: part,
      ps_suppkey: supplier,
      ps_availqty: oneOf(9999),
      ps_supplycost: money,
      ps_comment: words(124),
    }),
    orders: table(orders, {
      o_orderkey: order,
      o_custkey: customer,
      o_orderstatus: oneOf(3, 'S'),
      o_totalprice: money,
      o_orderdate: day,
      o_orderpriority: oneOf(5, 'PRIORITY'),
      o_clerk: oneOf(1000 * scale, 'Clerk#'),
      o_shippriority: () => 0,
      o_comment: words(49),
    }),
    lineitem: table(4 * orders, {
      l_orderkey: order,
      l_partkey: part,
      l_suppkey: supplier,
      l_linenumber: oneOf(7),
      l_quantity: oneOf(50),
      l_extendedprice: money,
      l_discount: share,
      l_tax: share,
      l_returnflag: oneOf(3, 'R'),
      l_linestatus: oneOf(2, 'S'),
      l_shipdate: day,
      l_commitdate: day,
      l_receiptdate: day,
      l_shipinstruct: oneOf(4, 'INSTRUCTION'),
      l_shipmode: oneOf(7, 'MODE'),
      l_comment: words(27),
    }),
  };
}

const JOIN = `SELECT product_id, count(DISTINCT location_id) AS locations
  FROM transactions LEFT JOIN users USING (user_id) GROUP BY product_id`;

const FILTERED_JOIN = "FROM transactions JOIN users USING (user_id) WHERE location_id = 'L1'";

export const PLANNING_CASES: readonly PlanningCase[] = [
  { name: 'join-27GB', sql: JOIN, tables: shop(27 * GB) },
  { name: 'join-133GB', sql: JOIN, tables: shop(133 * GB) },
  { name: 'join-1TB', sql: JOIN, tables: shop(TB) },
  { name: 'sort-1TB', sql: 'FROM transactions ORDER BY user_id, transaction_id', tables: shop(TB / 0.95) },
  { name: 'filtered-join-100GB', sql: FILTERED_JOIN, tables: shop(100 * GB) },
  { name: 'filtered-join-1TB', sql: FILTERED_JOIN, tables: shop(TB) },
  ...Array.from({ length: 22 }, (_, index) => {
    const query = `q${String(index + 1).padStart(2, '0')}`;
    const sql = readFileSync(new URL(`../tpch/${query}.sql`, import.meta.url), 'utf8');
    return { name: `tpch-${query}-1TB`, sql, tables: tpch(1000) };
  }),
  { name: 'join-100TB', sql: JOIN, tables: shop(100 * TB) },
];
