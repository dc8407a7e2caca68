import { readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { openSession } from '../../engine/duckdb/session.ts';
import { describeTable } from '../../engine/tables/index.ts';
import { folderWith } from '../support/files.ts';
import { runInProcess } from '../support/in-process.ts';
import { hasMinio, useMinio } from '../support/minio.ts';
import { range } from '../support/rows.ts';
import { query } from './support.ts';

const daysFrom2015 = (count) => range(count, (n) => new Date(Date.UTC(2015, 0, 1 + n)).toJSON().slice(0, 10));
const filesOf = (days, pathOf) => Object.fromEntries(days.map((day, n) => [pathOf(day), `v\n${n}\n`]));

/** The sum, and how many more LIST requests it took than a job on one file makes for its own work. */
async function listsFor(where, path) {
  const lists = async (table, condition) => {
    const { rows, receipt } = await query(`SELECT sum(v) FROM t WHERE ${condition}`, table);
    return [rows[0], receipt.requests.list];
  };
  const [sum, count] = await lists(path, where);
  return [sum, count - (await lists(`${folderWith({ 'a.csv': 'v\n1\n' })}/a.csv`, 'true'))[1]];
}

const costs = async (where, path, sum, most) => {
  const [found, lists] = await listsFor(where, path);
  expect(found, where).toBe(sum);
  expect(lists, where).toBeLessThanOrEqual(most);
};

test('one day of ten years takes a handful of requests', async () => {
  const days = daysFrom2015(3653);
  const dated = folderWith(filesOf(days, (day) => `eu/${day.replaceAll('-', '/')}/a.csv`));
  const path = `${dated}/{region}/{day:%Y/%m/%d}/`;
  await costs("day = '2016-01-01'", path, '365', 3);
  await costs("day >= '2024-12-30'", path, `${3651 + 3652}`, 5);
  await costs("day BETWEEN '2015-01-01' AND '2015-02-01'", path, `${(31 * 32) / 2}`, 4);
  await costs("day = '2025-01-01'", path, '', 8);

  const hive = folderWith(filesOf(days, (day) => day.replace(/(.*)-(.*)-(.*)/, 'y=$1/m=$2/d=$3/a.csv')));
  await costs("y = 2016 AND m = '01' AND d = '01'", hive, '365', 4);
});

describe.runIf(hasMinio)('on MinIO', () => {
  const minio = useMinio();

  test('a date narrows the listing as a key=value folder and as part of a name', async () => {
    const folder = await minio.folderWith(filesOf(daysFrom2015(1100), (day) => `dt=${day}/a b.csv`));
    await costs("dt = '2018-01-01'", folder, '1096', 4);
    await costs("dt IN ('2018-01-01', '2015-01-02')", `${folder}/dt={dt:%Y-%m-%d}/`, '1097', 3);
    await costs("month = '2018-01-01'", `${folder}/dt={month:%Y-%m}-*/`, `${1096 + 1097 + 1098 + 1099}`, 2);
  });
});

test('the limit on objects is on those that are listed', async () => {
  const store = {
    head: async () => undefined,
    async *read() {
      yield Buffer.from('v\n1\n');
    },
    *list(folder) {
      const count = folder === 's3://endless/2024/01/01/' ? 1 : folder.includes('{') ? 0 : Infinity;
      for (let object = 0; object < count; object++) yield { path: `${folder}${object}.csv`, bytes: 4, version: '1' };
    },
  };
  using session = await openSession();
  const wanted = [
    [{ sql: "day = '2024-01-01'", columns: ['day'], comparison: { operator: '=', values: ["'2024-01-01'"] } }],
  ];
  const { snapshot } = await describeTable(
    't',
    { path: ['s3://endless/{day:%Y/%m/%d}/'] },
    { store, session },
    { findWanted: async () => wanted },
  );
  expect(snapshot.files.map(({ path }) => path)).toEqual(['s3://endless/2024/01/01/0.csv']);
});

test.each([
  ['csv', (names) => `${names}\n${names.map((_, n) => n)}\n`],
  ['jsonl', (names) => JSON.stringify(Object.fromEntries(names.map((name, n) => [name, n])))],
])('2,500 columns of %s are read whole', async (format, text) => {
  const path = `${folderWith()}/wide.${format}`;
  writeFileSync(path, text(range(2500, (n) => `c${n}`)));
  expect((await query('FROM t', path)).rows).toEqual([range(2500, (n) => n).join()]);
});

test('a wide result is quoted as a narrow one is', async () => {
  const texts = ['', '\\N', ' a', 'a,b', 'a"b', 'a\nb', '#', 'plain'];
  const written = async (repeats) => {
    const values = range(repeats, () => texts).flat();
    const path = `${folderWith()}/out.csv`;
    await runInProcess({ sql: `SELECT ${values.map((text, n) => `'${text}' AS c${n}`)}`, output: path });
    return readFileSync(path, 'utf8').replace(/.*\n/, '');
  };
  const row = '"","\\N"," a","a,b","a""b","a\nb","#",plain';
  expect([await written(1), await written(10)]).toEqual([`${row}\n`, `${range(10, () => row)}\n`]);
});
