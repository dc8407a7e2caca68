import { readFileSync } from 'node:fs';
import { run } from 'fanjoin';
import { describe, expect, test } from 'vitest';
import { folderWith } from '../support/files.ts';
import { hasMinio, useMinio } from '../support/minio.ts';
import { sortedLines } from '../support/rows.ts';

const FILES = {
  users: ['left-join/data/users/users.tsv', ['user_id', 'location_id']],
  transactions: [
    'left-join/data/transactions/transactions.txt',
    ['transaction_id', 'product_id', 'user_id', 'quantity', 'amount'],
  ],
  order_items: ['map-side-join/data/order_items.tsv', ['item_id', 'order_id', 'goods_id']],
  orders: ['map-side-join/data/orders.txt', ['order_id', 'order_number', 'buyer_id', 'created_at']],
};

const JOINED = 'FROM transactions LEFT JOIN users USING (user_id)';
const ORDER_ITEMS = [
  '1001,i1,A-5501,2026-12-01 09:15:02',
  '1001,i2,A-5501,2026-12-01 09:15:02',
  '1002,i3,A-5502,2026-12-01 11:40:37',
  '1003,i4,A-5503,2026-12-02 08:03:55',
  '1003,i4,A-5504,2026-12-02 08:04:10',
  '1003,i5,A-5503,2026-12-02 08:03:55',
  '1003,i5,A-5504,2026-12-02 08:04:10',
];

// Worked out by hand from the example files.
const QUERIES = [
  [
    `SELECT * ${JOINED}`,
    't1,p3,u1,3,330,UT t2,p1,u2,1,440,GA t3,p1,u1,3,600,UT t4,p2,u2,10,1000,GA t5,p4,u4,9,90,CA t6,p1,u1,4,120,UT t7,p4,u1,8,160,UT t8,p4,u5,2,40,GA t9,p2,u9,1,5, t10,p5,u9,1,5,'.split(
      ' ',
    ),
  ],
  [`SELECT product_id, location_id ${JOINED}`, 'p3,UT p1,GA p1,UT p2,GA p4,CA p1,UT p4,UT p4,GA p2, p5,'.split(' ')],
  [`SELECT product_id, count(location_id) ${JOINED} GROUP BY 1`, ['p1,3', 'p2,1', 'p3,1', 'p4,3', 'p5,0']],
  [`SELECT product_id, count(DISTINCT location_id) ${JOINED} GROUP BY 1`, ['p1,2', 'p2,1', 'p3,1', 'p4,3', 'p5,0']],
  ['SELECT order_id, item_id, order_number, created_at FROM order_items JOIN orders USING (order_id)', ORDER_ITEMS],
  [
    'SELECT order_id, item_id, order_number, created_at FROM order_items LEFT JOIN orders USING (order_id)',
    [...ORDER_ITEMS, '1009,i6,,'],
  ],
];

/** Each partition count once, from splits of a few bytes up to whole files. */
const SHAPES = [7, 17, 29, 40, 64, 100, 1000].map((splitSize, index) => ({ splitSize, partitions: 7 - index }));

function textbookTests(makeFolder) {
  const setUp = async (sql) => {
    const used = Object.entries(FILES).filter(([name]) => new RegExp(`\\b${name}\\b`).test(sql));
    const folder = await makeFolder(
      Object.fromEntries(used.map(([name, [path]]) => [name, readFileSync(`examples/${path}`)])),
    );
    const tables = Object.fromEntries(
      used.map(([name, [, columns]]) => [name, { path: `${folder}/${name}`, columns }]),
    );
    return { tables, options: { work: `${folder}/work`, cache: false } };
  };

  describe.each(['auto', 'broadcast', 'shuffle'])('strategy %s', (strategy) => {
    test.each(QUERIES)('%s', async (sql, expected) => {
      const { tables, options } = await setUp(sql);
      for (const shape of [{}, ...SHAPES]) {
        const result = await run({ sql, tables, strategy, ...shape }, options);
        expect(await sortedLines(result), JSON.stringify(shape)).toEqual(expected.toSorted());
      }
    });
  });

  test('the shuffled distinct count has mappers over both tables and two reduce phases', async () => {
    const [sql] = QUERIES[3];
    const { tables, options } = await setUp(sql);
    const { stages } = (await run({ sql, tables, strategy: 'shuffle', splitSize: '40B', partitions: 3 }, options))
      .receipt;
    const [mappers, reducers] = ['map', 'reduce'].map((kind) => stages.filter((stage) => stage.kind === kind));
    expect(mappers.map(({ rowsIn }) => rowsIn).sort()).toEqual([10, 5]);
    expect(mappers.find(({ rowsIn }) => rowsIn === 10).tasks).toBeGreaterThan(3);
    expect(reducers.map(({ tasks }) => tasks)).toEqual([3, 3]);
  });

  test('the map-side join shuffles nothing', async () => {
    const [sql] = QUERIES[5];
    const { tables, options } = await setUp(sql);
    const { stages } = (await run({ sql, tables, strategy: 'broadcast', splitSize: '22B' }, options)).receipt;
    expect(stages).toMatchObject([{ kind: 'map', tasks: 3, rowsIn: 6, rowsOut: 8 }]);
  });
}

describe('on a folder', () => textbookTests(folderWith));

describe.runIf(hasMinio)('on MinIO', () => textbookTests(useMinio().folderWith));
