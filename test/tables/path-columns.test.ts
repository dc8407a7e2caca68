import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { checkJob } from '../../engine/job/check.ts';
import { callsForRun, standingJob, watchedPaths } from '../../engine/trigger/standing-job.ts';
import { folderWith } from '../support/files.ts';
import { runInProcess } from '../support/in-process.ts';
import { range } from '../support/rows.ts';
import { duckRows, parquetFolder, query } from './support.ts';

const rowsOf = async (...args) => (await query(...args)).rows;
const filesRead = ({ tables }) => Object.keys(tables.t.versions).length;

// Around the ends of a year and of a leap February.
const DAYS = ['2023-12-30', '2023-12-31', '2024-01-01', '2024-01-10', '2024-02-28', '2024-02-29', '2024-10-01'];
const ROWS = ['eu', 'us'].flatMap((region, at) => DAYS.map((day, n) => ({ region, day, v: 10 * at + n })));
const TRUTH = `(VALUES ${ROWS.map(({ region, day, v }) => `(${v}, '${region}', DATE '${day}')`)}) AS t(v, region, day)`;
const laidOut = (pathOf) =>
  folderWith(Object.fromEntries(ROWS.map(({ region, day, v }) => [pathOf(region, ...day.split('-')), `v\n${v}\n`])));
const logs = `${laidOut((region, y, m, d) => `${region}/${y}/${m}/${d}/a.csv`)}/{region}/{day:%Y/%m/%d}/`;

describe('a path that names columns', () => {
  test.each([
    ['{region}/{day:%Y/%m/%d}', (r, y, m, d) => `${r}/${y}/${m}/${d}/deep/a.csv`],
    ['{day:%d.%m.%Y}/{region}.csv', (r, y, m, d) => `${d}.${m}.${y}/${r}.csv`],
    ['{region}-{day:%Y%m%d}*.{csv,txt}', (r, y, m, d) => `${r}-${y}${m}${d}_0.csv`],
    ['{day:%Y}/{region}/{day:%-m/%-d}/', (r, y, m, d) => `${y}/${r}/${+m}/${+d}/a.csv`],
    ['region={region}/{day:%Y/%m}/*-{day:%Y-%m-%d}.csv', (r, y, m, d) => `region=${r}/${y}/${m}/x-${y}-${m}-${d}.csv`],
  ])('gives them from %s, and lists only what is wanted', async (template, pathOf) => {
    const path = `${laidOut(pathOf)}/${template}`;
    const all = await query('SELECT v, region, day FROM t ORDER BY v', path);
    expect(all).toMatchObject({
      rows: ROWS.map(({ v, region, day }) => `${v},${region},${day}`),
      types: ['BIGINT', 'VARCHAR', 'DATE'],
    });
    const one = await query('SELECT v FROM t WHERE day = $day AND region = $in', path, {
      params: { day: '2024-01-01', in: 'us' },
    });
    expect([one.rows, filesRead(one.receipt)]).toEqual([['12'], 1]);
  });

  test('gives a TIMESTAMP for hours, whatever the condition on it', async () => {
    const files = { '2024/03/01/23/a.csv': 'v\n1\n', '2024/03/02/00/a.csv': 'v\n2\n', '2025/03/02/00/a.csv': 'v\n3\n' };
    const { rows, types, receipt } = await query(
      "FROM t WHERE ts::DATE = '2024-03-02'",
      `${folderWith(files)}/{ts:%Y/%m/%d/%H}/`,
    );
    expect([rows, types[1], filesRead(receipt)]).toEqual([['2,2024-03-02 00:00:00'], 'TIMESTAMP', 1]);
  });

  test('keeps the minutes of an hour that is partly wanted', async () => {
    const files = { '202403011000.csv': 'v\n1\n', '202403011045.csv': 'v\n2\n', '202403011100.csv': 'v\n3\n' };
    const path = `${folderWith(files)}/{ts:%Y%m%d%H%M}.csv`;
    expect(await rowsOf("SELECT v FROM t WHERE ts > '2024-03-01 10:30' ORDER BY v", path)).toEqual(['2', '3']);
  });

  test("wins over a file's own column, and takes a declared type", async () => {
    const path = `${folderWith({ '9/a.csv': 'shop,v\nx,1\n', '10/a.csv': 'shop,v\ny,2\n' })}/{shop}/`;
    expect(await rowsOf('FROM t WHERE shop > 9', { path, types: { shop: 'INTEGER' } })).toEqual(['2,10']);
  });

  test('leaves a column to the files of a path that does not name it', async () => {
    const folder = folderWith({ 'new/2024-01-02/a.csv': 'v\n1\n', 'old.csv': 'v,day\n2,2024-01-02\n3,2020-01-01\n' });
    const paths = [`${folder}/new/{day:%Y-%m-%d}/`, `${folder}/old.csv`];
    expect(await rowsOf("SELECT v FROM t WHERE day = '2024-01-02' ORDER BY v", paths)).toEqual(['1', '2']);
  });

  test('is empty on a day that has not arrived, with the columns of the latest', async () => {
    const path = `${folderWith({ '2023/12/31/a.csv': 'v\n1\n', '2024/01/01/a.csv': 'v,w\n1,2\n' })}/{day:%Y/%m/%d}/`;
    const { rows, receipt } = await query("SELECT count(*), sum(w) FROM t WHERE day = '2024-01-02'", path);
    expect([rows, filesRead(receipt)]).toEqual([['0,'], 0]);
  });

  test.each([
    ['{region}/{day:%Y-%m-%d}/', 'nothing matches'],
    ['{day:%m/%d}/', 'needs a year'],
    ['{day:%Y/%j}/', '%j is not one of %Y %m %d'],
  ])('is refused as %s', async (template, message) => {
    await expect(query("FROM t WHERE day = '2024-01-01'", logs.replace(/\{.*/, template))).rejects.toThrow(message);
  });

  test('reads an output through its manifest, and is not taken for a table with a log', async () => {
    const folder = folderWith();
    const sql = "SELECT '007' AS code, DATE '2024-01-01' + range::INTEGER AS day FROM range(2)";
    await runInProcess({ sql, output: { path: `${folder}/out/`, format: 'csv', partitionBy: ['day'] } });
    const where = "FROM t WHERE day = '2024-01-02'";
    expect(await rowsOf(where, `${folder}/out/day={day:%Y-%m-%d}/`)).toEqual(['007,2024-01-02']);

    const delta = await parquetFolder({ 'day=2024-01-02/a.parquet': 'SELECT 1' }, { '_delta_log/0.json': '{}' });
    await expect(query(where, `${delta}/day={day:%Y-%m-%d}/`)).rejects.toThrow('is a Delta Lake table');
  });

  test('may not hold the output, and starts a run only by what it matches', async () => {
    const folder = folderWith({ 'day=2024-01-01/a.csv': 'v\n1\n' });
    const output = { path: `${folder}/`, partitionBy: ['day'] };
    await expect(query('FROM t', `${folder}/day={day:%Y-%m-%d}/`, { output })).rejects.toThrow(/table t/i);

    const job = { sql: 'FROM t', tables: { t: 's3://b/logs/{region}/{day:%Y/%m/%d}/' }, output: 's3://b/logs/totals/' };
    const standing = standingJob(checkJob(job, '/'));
    const starts = (key) => callsForRun(standing, { path: `s3://b/logs/${key}`, kind: 'created' });
    expect(['eu/2024/01/01/a.csv', 'eu/2024/a.csv', 'totals/a.parquet'].map(starts)).toEqual([true, false, false]);
    expect(watchedPaths(standing)).toEqual(['s3://b/logs/']);
  });
});

describe('conditions narrow the listing only where every mention of the table has them', () => {
  const agrees = async (sql, job) => {
    const { rows, receipt } = await query(sql, logs, job);
    const truth = await duckRows(`WITH t AS (FROM ${TRUTH}) FROM (${sql})`);
    expect(rows.toSorted(), sql).toEqual(truth.map((row) => row.join()).sort());
    return filesRead(receipt);
  };
  const X = "'2024-01-01'";

  test.each([
    [`SELECT v FROM t WHERE day BETWEEN '2023-12-31' AND ${X}`, 4],
    [`SELECT v FROM t WHERE day IN (${X}, '2024-02-29') AND region <> 'us'`, 2],
    [`SELECT v FROM t WHERE day > DATE ${X} + 30 AND v > 0`, 6],
    ["SELECT v FROM t WHERE month(day) = 2 AND region LIKE 'e%'", 2],
    [`SELECT v FROM t WHERE day = ${X} OR v = 0`, 14],
    [`SELECT v FROM t WHERE day = ${X} UNION ALL SELECT v FROM t WHERE day < '2023-12-31'`, 4],
    [`SELECT v FROM t WHERE day = ${X} AND v > (SELECT min(v) FROM t)`, 14],
    [`SELECT a.v, b.v FROM t a JOIN t b ON b.day = '2023-12-31' WHERE a.day = ${X}`, 4],
    [`SELECT a.v, b.v FROM t a LEFT JOIN t b ON a.day = ${X} AND b.day = ${X}`, 14],
    [`SELECT a.v FROM t a LEFT JOIN t b ON b.v = a.v + 1 WHERE a.day = ${X} AND b.day IS NULL`, 14],
    [`SELECT v FROM t ANTI JOIN t b ON b.v = t.v + 1 WHERE day = ${X}`, 14],
    [`SELECT a.v, b.v FROM t a LEFT JOIN t b USING (day) WHERE day = ${X}`, 2],
    [`SELECT a.v, b.v FROM t a JOIN t b ON a.day = b.day WHERE b.day IN (DATE ${X}, '2024-02-29')`, 4],
    [`SELECT a.v, b.v FROM t a JOIN t b ON a.day = b.day + 1 WHERE a.day = ${X}`, 14],
    [`SELECT a.v, b.v FROM t a FULL JOIN t b USING (day) WHERE day = ${X}`, 14],
    [`WITH c AS (SELECT v, day AS d FROM t) SELECT v FROM c WHERE d = ${X}`, 2],
    [`WITH c AS (FROM t) SELECT v FROM c WHERE day = ${X} UNION ALL SELECT count(*) FROM c`, 14],
    [`FROM (SELECT day, sum(v) FROM t GROUP BY ALL) WHERE day = ${X}`, 2],
    [`FROM (SELECT day, sum(v) FROM t GROUP BY ROLLUP (day)) WHERE day IS NULL`, 14],
    [`FROM (SELECT day, lag(v) OVER (ORDER BY v) FROM t) WHERE day = ${X}`, 14],
    [`FROM (FROM t ORDER BY v LIMIT 2) WHERE day = ${X}`, 14],
    [`FROM (SELECT * REPLACE (day + 1 AS day) FROM t) WHERE day = ${X}`, 14],
    [`FROM (SELECT v, day + 1 AS day FROM t) WHERE day = ${X}`, 2],
    [`SELECT v FROM t AS u(v, day, region) WHERE day = 'eu'`, 14],
  ])('%s', async (sql, files) => expect(await agrees(sql)).toBe(files));

  test('an audit still sees the rows that a condition on the joined table drops', async () => {
    const sql = `SELECT a.v FROM t a JOIN t b USING (region) WHERE a.day = ${X} AND b.day = ${X}`;
    const matched = await runInProcess({ sql, tables: { t: logs }, expect: { b: { maxUnmatched: 0 } } });
    expect(filesRead(matched.result.receipt)).toBe(14);
  });

  test('random conditions give the rows that DuckDB does', async () => {
    const day = fc.constantFrom(...DAYS, '2022-05-05', '2024-03-01').map((text) => `'${text}'`);
    const simple = fc.oneof(
      fc.tuple(fc.constantFrom('=', '<', '<=', '>', '>=', '<>'), day).map(([op, x]) => `day ${op} ${x}`),
      fc.tuple(fc.constantFrom('<', '>='), day).map(([op, x]) => `${x} ${op} t.day`),
      fc.tuple(fc.constantFrom('', 'NOT'), day, day).map(([not, x, y]) => `day ${not} BETWEEN ${x} AND ${y}`),
      fc.tuple(fc.constantFrom('', 'NOT'), day, day).map(([not, x, y]) => `day ${not} IN (${x}, ${y})`),
      fc.constantFrom(
        "region = 'eu'",
        "region > 'f'",
        'v % 2 = 0',
        'year(day) = 2024',
        "day < TIMESTAMP '2024-01-01 00:01'",
      ),
    );
    const condition = fc.array(fc.array(simple, { minLength: 1, maxLength: 2 }), { minLength: 1, maxLength: 3 });
    const check = async (groups) => {
      await agrees(`SELECT v FROM t WHERE ${groups.map((group) => `(${group.join(' OR ')})`).join(' AND ')}`);
    };
    await fc.assert(fc.asyncProperty(condition, check), { seed: 16, numRuns: 20 });
  });
});

describe('key=value folders of more than a page of objects', () => {
  const many = (folders, content = (n) => `v\n${n}\n`) =>
    folderWith(
      Object.fromEntries(
        folders.flatMap((name, n) => range(340, (part) => [`${name}/${part}.csv`, part ? '' : content(n)])),
      ),
    );

  test('are passed over by their conditions, as the type that they all have', async () => {
    const folder = many(['k=10', 'k=11', 'k=9', 'k=x']);
    const { rows, types, receipt } = await query("FROM t WHERE k > '2' AND k < 'a'", folder);
    expect([rows, types, filesRead(receipt)]).toEqual([['2,9'], ['BIGINT', 'VARCHAR'], 1]);
    expect(await rowsOf("SELECT count(v) FROM t WHERE k = 'y'", folder)).toEqual(['0']);
  });

  test('are all read if the files have the column themselves', async () => {
    expect(
      await rowsOf(
        'SELECT k FROM t WHERE k = 1',
        many(['k=1', 'k=2', 'k=3'], () => 'k\n1\n'),
      ),
    ).toEqual(['1', '1', '1']);
  });
});
