import { run } from 'fanjoin';
import { expect, test } from 'vitest';
import { folderWith } from '../support/files.ts';
import { sortedLines } from '../support/rows.ts';
import { contentsOf, staged, textOf } from './support.ts';

const STOPS = { exitStatus: 2, message: expect.stringMatching(/^output\.mode /) };

function shop() {
  const folder = folderWith({ 'sales.csv': 'day,n\n2026-06-14,1\n2026-06-15,2\n' });
  const path = `${folder}/out/`;
  const runDay = (day, keys = {}, more = {}) =>
    run({
      sql: 'FROM sales WHERE day = $day',
      tables: { sales: `${folder}/sales.csv` },
      params: { day, ...more },
      output: { path, partitionBy: ['day'], ...keys },
    });
  return { path, runDay, lines: async () => sortedLines(await run({ sql: 'FROM t', tables: { t: path } })) };
}

test('with no mode, a run stops rather than remove what a run with other params wrote', async () => {
  const { path, runDay, lines } = shop();
  await runDay('2026-06-14', {}, { token: 'hunter2' });

  await expect(runDay('2026-06-15')).rejects.toMatchObject(STOPS);
  await expect(runDay('2026-06-16')).rejects.toMatchObject(STOPS);

  expect(await lines()).toEqual(['2026-06-14,1']);
  const { found, wanted } = await contentsOf(path.slice(0, -1));
  expect(found).toEqual(wanted);
  expect(await textOf(`${path}_manifest.json`)).not.toContain('hunter2');
});

test('other params may replace the same partitions, and mode: overwrite may remove any', async () => {
  const { runDay, lines } = shop();
  await runDay('2026-06-14', {}, { other: 1 });
  await runDay('2026-06-14');
  await runDay('2026-06-15', { mode: 'overwrite' });

  expect(await lines()).toEqual(['2026-06-15,2']);
});

test.each([
  ['earlier', 0, 1],
  ['later', 1, 0],
])('of two days that overlap with no mode, the second to publish stops: the %s is first', async (_, first, second) => {
  const path = `${folderWith()}/out`;
  const stage = (day) => staged({ path, partitionBy: ['day'] }, [`SELECT ${day} AS day, 1 AS n`], undefined, { day });
  const runs = [await stage(0), await stage(1)];

  expect(await runs[first]()).toBe('committed');
  await expect(runs[second]()).rejects.toMatchObject(STOPS);

  const { found } = await contentsOf(path);
  expect(found).toEqual(['_SUCCESS', '_manifest.json', expect.stringContaining(`day=${first}/`)]);
});
