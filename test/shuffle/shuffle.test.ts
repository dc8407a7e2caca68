import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { openSession } from '../../engine/duckdb/session.ts';
import { PieceIndex, rowsOf, sharePieces } from '../../engine/model/piece.ts';
import { partitionShares } from '../../engine/schedule/partitions.ts';
import { writeShuffle } from '../../engine/shuffle/partitioner.ts';
import { readShuffle } from '../../engine/shuffle/read.ts';
import { createStore } from '../../engine/store/index.ts';
import { folderWith } from '../support/files.ts';
import { range } from '../support/rows.ts';

test("the extremes of every one of DuckDB's types come back from a shuffle object unchanged", async () => {
  using session = await openSession();
  await session.run(`CREATE TEMP TABLE sent AS SELECT *, [hugeint] AS a, {HUGEINT: "interval", 'x INTERVAL)': time_tz} AS b,
    map {1::HUGEINT: uhugeint} AS c, 9007199254740995::HUGEINT AS d, -0.0::DOUBLE AS e, '{"a": 1.0}'::JSON AS f FROM test_all_types()`);
  const columns = await session.describe('FROM sent');
  const [store, work] = [createStore(), folderWith()];

  const { files, index } = await writeShuffle(session, 'SELECT *, rowid FROM sent', columns, 1);
  await store.write(join(work, 'data/object'), { concat: files });
  const received = await readShuffle(new PieceIndex([{ name: 'object', index }]).byObject(), columns, {
    store,
    session,
    work,
  });

  const printed = (rows) => session.all(`SELECT COLUMNS(*)::VARCHAR FROM (${rows})`);
  expect(index).toHaveLength(3);
  expect(await session.describe(received)).toEqual(columns);
  expect(await printed(received)).toEqual(await printed('FROM sent'));
});

/** Each row by its place in its file. */
const rowNames = (pieces) =>
  pieces.flatMap(({ object, start, rows, skip = 0 }) => range(rows, (row) => `${object}/${start}/${skip + row}`));

const objects = (name, buckets) =>
  fc
    .array(fc.array(fc.oneof(fc.nat(3), fc.nat(60)), { minLength: buckets, maxLength: buckets }), { maxLength: 4 })
    .map((sizes) =>
      sizes.map((rowsByBucket, object) => ({
        name: `${name}${object}`,
        index: rowsByBucket.flatMap((rows, bucket) => (rows > 0 ? [[bucket, rows * 50_000, rows]] : [])),
      })),
    );

test('shares of pieces hold every row once, in order, and none is over twice its due', () => {
  const property = fc.property(
    objects('o', 3),
    fc.integer({ min: 1, max: 9 }),
    fc.integer({ min: 1, max: 3 }),
    (written, count, again) => {
      const pieces = new PieceIndex(written).byObject();
      const shares = sharePieces(pieces, count);
      expect(shares.flatMap((share) => sharePieces(share, again)).flatMap(rowNames)).toEqual(rowNames(pieces));
      for (const share of shares) expect(rowsOf(share)).toBeLessThanOrEqual(2 * Math.ceil(rowsOf(pieces) / count));
    },
  );
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test('however reducers are merged and divided, each left row is in one of them, with all of its bucket of the right', () => {
  const property = fc.property(
    objects('l', 5),
    objects('r', 5),
    fc.boolean(),
    fc.nat(4),
    (left, right, oneEach, depth) => {
      const inputs = [
        { name: 'left', divisible: true, buckets: new PieceIndex(left) },
        { name: 'right', divisible: false, buckets: new PieceIndex(right) },
      ];
      let shares = partitionShares(inputs, 5, oneEach);
      for (let level = 0; level < depth; level++) shares = shares.flatMap((share) => share.divide() ?? share);

      const [leftPieces, rightPieces] = inputs.map(({ buckets }) => buckets);
      expect(shares.flatMap(({ pieces }) => rowNames(pieces.left))).toEqual(
        range(5, (bucket) => rowNames(leftPieces.get(bucket))).flat(),
      );
      for (const bucket of leftPieces.buckets) {
        const inBucket = new Set(rowNames(leftPieces.get(bucket)));
        for (const share of shares.filter((share) => rowNames(share.pieces.left).some((row) => inBucket.has(row)))) {
          expect(share.pieces.right).toEqual(expect.arrayContaining(rightPieces.get(bucket)));
        }
      }
    },
  );
  fc.assert(property, { seed: 2, numRuns: 200 });
});

test('rows keep their order within a bucket when asked to, however many threads write them', async () => {
  using session = await openSession({ threads: 4, memoryBytes: 2 ** 30, ordered: true });
  await session.run('CREATE TEMP TABLE sent AS SELECT -n AS n FROM range(400000) t(n)');

  const { files } = await writeShuffle(session, 'SELECT n, -n % 2 FROM sent', [{ name: 'n', type: 'BIGINT' }], 1, true);

  const misplaced = `FROM read_parquet(${JSON.stringify(files).replaceAll('"', "'")}) AS piece(n)`;
  expect(await session.all(`SELECT n ${misplaced} WHERE -n // 2 <> file_row_number`)).toEqual([]);
});
