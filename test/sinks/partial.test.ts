import { cpSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { run } from 'fanjoin';
import { describe, expect, test } from 'vitest';
import { checkJob } from '../../engine/job/check.ts';
import { overwrittenOutput } from '../../engine/job/output-paths.ts';
import { folderWith } from '../support/files.ts';
import { sortedLines } from '../support/rows.ts';
import { contentsOf, intercepted, manifestOf, staged, textOf, write } from './support.ts';

const STOPS = { exitStatus: 2, message: expect.stringMatching(/^output\.mode /) };
const BY_DAY = { mode: 'overwrite', where: 'day = $day' };
const PARTITIONS = { mode: 'overwrite-partitions' };

const read = (path, sql = 'FROM t') => run({ sql, tables: { t: path } });
const linesAt = async (path) => sortedLines(await read(path));
const partsAt = async (path) => (await manifestOf(path)).files.map((file) => file.path);

async function expectClean(path) {
  const { found, wanted } = await contentsOf(path);
  expect(found).toEqual(wanted);
}

function shop() {
  const folder = folderWith({ 'sales.csv': 'day,n\n2026-06-14,1\n2026-06-15,2\n' });
  const path = `${folder}/out`;
  const runDay = (day, keys = {}, { params, ...more } = {}) =>
    run({
      sql: 'FROM sales WHERE day = $day',
      tables: { sales: `${folder}/sales.csv` },
      params: { day, ...params },
      output: { path, partitionBy: ['day'], ...keys },
      ...more,
    });
  return { folder, path, runDay, setSales: (rows) => writeFileSync(`${folder}/sales.csv`, `day,n\n${rows}`) };
}

describe('with no mode', () => {
  test('a run stops rather than remove what a run with other params wrote', async () => {
    const { path, runDay } = shop();
    await runDay('2026-06-14', {}, { params: { token: 'hunter2' } });

    await expect(runDay('2026-06-15')).rejects.toMatchObject(STOPS);
    await expect(runDay('2026-06-16')).rejects.toMatchObject(STOPS);

    expect(await linesAt(path)).toEqual(['2026-06-14,1']);
    await expectClean(path);
    expect(await textOf(`${path}/_manifest.json`)).not.toContain('hunter2');
  });

  test('other params may replace the same partitions, and mode: overwrite may remove any', async () => {
    const { path, runDay } = shop();
    await runDay('2026-06-14', {}, { params: { other: 1 } });
    await runDay('2026-06-14');
    await runDay('2026-06-15', { mode: 'overwrite' });

    expect(await linesAt(path)).toEqual(['2026-06-15,2']);
  });

  test.each([
    ['earlier', 0, 1],
    ['later', 1, 0],
  ])('of two days that overlap, the second to publish stops: the %s is first', async (_, first, second) => {
    const path = `${folderWith()}/out`;
    const stage = (day) => staged({ path, partitionBy: ['day'] }, [`SELECT ${day} AS day, 1 AS n`], undefined, { day });
    const runs = [await stage(0), await stage(1)];

    expect(await runs[first]()).toBe('committed');
    await expect(runs[second]()).rejects.toMatchObject(STOPS);

    const { found } = await contentsOf(path);
    expect(found).toEqual(['_SUCCESS', '_manifest.json', expect.stringContaining(`day=${first}/`)]);
  });
});

test.each([
  [PARTITIONS, ['2026-06-14,1', '2026-06-15,3']],
  [BY_DAY, ['2026-06-15,3']],
])('%j keeps the other days, and a day whose rows have gone leaves %j', async (keys, left) => {
  const { path, runDay, setSales } = shop();
  await runDay('2026-06-14', keys);
  await runDay('2026-06-15', keys);
  expect(await linesAt(path)).toEqual(['2026-06-14,1', '2026-06-15,2']);

  setSales('2026-06-15,3\n');
  await runDay('2026-06-15', keys);
  await runDay('2026-06-14', keys);

  expect(await linesAt(path)).toEqual(left);
  await expectClean(path);
  expect(readdirSync(path)).toHaveLength(2 + left.length);
});

test('an output may be empty before its first day and after its last', async () => {
  const { path, runDay, setSales } = shop();
  await runDay('2026-06-13', BY_DAY);
  await runDay('2026-06-14', BY_DAY);
  expect(await partsAt(path)).toEqual([expect.stringMatching(/^day=2026-06-14\//)]);

  setSales('2026-06-15,3\n');
  await runDay('2026-06-14', BY_DAY);

  expect((await read(path)).columns.map(({ name }) => name).sort()).toEqual(['day', 'n']);
  expect(await linesAt(path)).toEqual([]);
  await expectClean(path);
});

test.each([
  [{ ...BY_DAY, where: 'day > $day' }, 'but the result has rows for day=2026-06-15/'],
  [{ ...BY_DAY, where: 'n = 1' }, 'output.where names "n"'],
  [{ ...BY_DAY, where: 'day = $dya' }, 'Those that are set are: day.'],
  [{ ...BY_DAY, where: 'day = $day FROM range(1)' }, 'must be one condition'],
  [{ ...BY_DAY, where: 'day IN (SELECT $day)' }, 'must be one condition'],
  [{ ...BY_DAY, where: `day = 'June'` }, 'output.where: '],
  [{ ...BY_DAY, ...PARTITIONS }, 'goes with output.mode: overwrite'],
  [{ ...PARTITIONS, partitionBy: [] }, 'needs output.partitionBy'],
  [{ ...PARTITIONS, partitionBy: ['n'] }, 'output.partitionBy: [day]'],
  [{ ...PARTITIONS, format: 'csv' }, 'output.format: parquet'],
])('%j is refused, and changes nothing', async (keys, message) => {
  const { path, runDay } = shop();
  await runDay('2026-06-14');
  const before = await textOf(`${path}/_manifest.json`);

  await expect(runDay('2026-06-15', keys)).rejects.toMatchObject({
    exitStatus: 2,
    message: expect.stringContaining(message),
  });

  expect(await textOf(`${path}/_manifest.json`)).toBe(before);
  await expectClean(path);
});

test('a param in the condition is never read as SQL', async () => {
  const path = `${folderWith()}/out`;
  const output = { path, partitionBy: ['k'], mode: 'overwrite', where: 'k = $k' };
  for (const k of ['a', "' OR true OR k = '"]) await run({ sql: 'SELECT $k AS k, 1 AS n', params: { k }, output });

  expect(await linesAt(path)).toEqual(["' OR true OR k = ',1", 'a,1']);
});

describe.each(['FROM sales', 'SELECT day, sum(n) AS n FROM sales GROUP BY ALL'])('on a rerun of %s', (sql) => {
  test('only the partitions that changed or were damaged get new parts', async () => {
    const { folder, path, setSales } = shop();
    const rerun = async (rows) => {
      setSales(rows);
      await run({ sql, tables: { sales: `${folder}/sales.csv` }, output: { path, partitionBy: ['day'] } });
      return partsAt(path);
    };
    const before = await rerun('a,1\nb,2\nc,3\n');
    rmSync(`${path}/${before[2]}`);

    const after = await rerun('a,1\nb,-2\nc,3\n');

    expect(after.map((part) => before.includes(part))).toEqual([true, false, false]);
    expect(await linesAt(path)).toEqual(['a,1', 'b,-2', 'c,3']);
    await expectClean(path);
  });
});

test('adding a day lists nothing of the other days', async () => {
  const output = { path: `${folderWith()}/out`, partitionBy: ['day'], ...PARTITIONS };
  await write(output, 'SELECT day, 1 AS n FROM range(3) t(day)');
  const finish = await staged(output, ['SELECT 3::BIGINT AS day, 1 AS n']);
  const listed = new Set();

  await finish(intercepted((call, method, [path]) => (method === 'list' ? listed.add(path) && call() : call())));

  expect([...listed]).toEqual([`${output.path}/_publishing/`, `${output.path}/day=3/`]);
  expect(await partsAt(output.path)).toHaveLength(4);
});

test('a part that was deleted by hand is named when the columns change, and its partition can be removed', async () => {
  const output = { path: `${folderWith()}/out`, partitionBy: ['day'], ...PARTITIONS };
  await write(output, 'SELECT 1 AS day, 1 AS n');
  rmSync(`${output.path}/day=1`, { recursive: true });
  const widen = () => write(output, 'SELECT 2 AS day, 0.5 AS n');

  await expect(widen()).rejects.toMatchObject({ exitStatus: 2, message: expect.stringContaining('/day=1/part-') });
  await write({ ...output, mode: 'overwrite', where: 'day < 2' }, 'SELECT 0 AS day, 0 AS n WHERE false');
  await widen();

  expect(await linesAt(output.path)).toEqual(['2,0.5']);
});

test('no output of a job is published if another is refused', async () => {
  const folder = folderWith();
  const step = (name, keys) => ({
    sql: 'SELECT $day AS day, 1 AS n',
    output: { path: `${folder}/${name}`, partitionBy: ['day'], ...keys },
  });
  const runDay = (day) => run({ steps: { first: step('first', PARTITIONS), second: step('second') }, params: { day } });
  await runDay(14);

  await expect(runDay(15)).rejects.toMatchObject(STOPS);

  expect(await linesAt(`${folder}/first`)).toEqual(['14,1']);
  await expectClean(`${folder}/first`);
});

test('a partition is published again when only the order of its rows changes', async () => {
  const output = { path: `${folderWith()}/out`, partitionBy: ['k'] };
  for (const way of ['ASC', 'DESC'])
    await run({ sql: `SELECT 0 AS k, n FROM range(2) t(n) ORDER BY n ${way}`, output });

  expect(await (await read(output.path, 'SELECT n FROM t')).rows()).toEqual([{ n: 1n }, { n: 0n }]);
});

test.each(['csv', 'jsonl', 'parquet'])('a %s folder that 0.1.0 wrote can be written to in part', async (format) => {
  const path = `${folderWith()}/out`;
  cpSync(`test/sinks/released/format-1/${format}`, path, { recursive: true });
  const job = (amount, keys) => ({
    sql: `SELECT $day::DATE AS day, '008' AS code, ${amount} AS amount`,
    params: { day: '2026-06-16' },
    output: { path, format, partitionBy: ['day'], ...keys },
  });
  const before = await partsAt(path);
  await expect(run(job(5))).rejects.toMatchObject(STOPS);

  await run(job(5, BY_DAY));
  expect(await linesAt(path)).toEqual(['2026-06-14,007,1.50', '2026-06-15,,19.99', '2026-06-16,008,5.00']);
  expect(await partsAt(path)).toEqual([...before, expect.any(String)]);

  await run(job(0.125, PARTITIONS));
  expect(await linesAt(path)).toEqual(['2026-06-14,007,1.500', '2026-06-15,,19.990', '2026-06-16,008,0.125']);
  await expectClean(path);
});

describe("params in an output's path", () => {
  const written = async (path, params) => {
    const folder = folderWith({ 'a$b/job.json': JSON.stringify({ sql: 'SELECT 1 AS n', params, output: path }) });
    const { receipt } = await run(`${folder}/a$b/job.json`);
    expect(await sortedLines(await read(receipt.output, 'SELECT n FROM t'))).toEqual(['1']);
    return receipt.output.slice(`${folder}/a$b/`.length);
  };

  test.each([
    ['dt=$day/', { day: '2026-06-14' }, 'dt=2026-06-14/'],
    ['$a/$B.csv', { a: '..', b: '_x/y' }, '%2E./%5Fx%2Fy.csv'],
    ['$v', { v: 1.5 }, '1.5/'],
    // biome-ignore lint/suspicious/noTemplateCurlyInString: it is a job's path
    ['$$${v}_x.csv', { v: '$v' }, '$%24v_x.csv'],
  ])('%s with %j is %s', async (path, params, expected) => {
    expect(await written(path, params)).toBe(expected);
  });

  test.each([[{}], [{ day: '' }], [{ day: null }]])('are refused with %j', async (params) => {
    await expect(written('$day/', params)).rejects.toMatchObject({
      exitStatus: 2,
      message: expect.stringContaining('$day'),
    });
  });

  test.each([
    [{ path: 'out/' }, true],
    [{ path: 'out/$other/' }, true],
    [{ path: 'out/$day.csv' }, false],
    [{ path: 'out/', ...PARTITIONS }, false],
    [{ path: 'out/', ...BY_DAY }, false],
    [{ path: 'out/', ...BY_DAY, where: `day = $other OR note = '$day'` }, true],
  ])('say whether runs for two days overwrite one another in %j', (output, overwrites) => {
    const job = checkJob({ sql: 'SELECT 1', params: { other: 1 }, output }, '/');

    expect(overwrittenOutput(job, [{ day: 14 }, { day: 15 }]) !== undefined).toBe(overwrites);
  });
});
