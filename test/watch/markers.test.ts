import { mkdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { run } from 'fanjoin';
import { expect, test } from 'vitest';
import { folderWith } from '../support/files.ts';

function shop(markers = { sales: '_SUCCESS' }) {
  const folder = folderWith({ 'rates.csv': 'rate\n10\n' });
  mkdirSync(join(folder, 'in'));
  const job = {
    sql: 'SELECT sum(amount * rate) AS total FROM sales, rates',
    tables: { sales: join(folder, 'in/'), rates: join(folder, 'rates.csv') },
    output: join(folder, 'out.csv'),
  };
  const options = { work: join(folder, 'work'), triggered: true, markers };
  return {
    put(name, text, second) {
      writeFileSync(join(folder, 'in', name), text);
      utimesSync(join(folder, 'in', name), second, second);
    },
    remove: (name) => rmSync(join(folder, 'in', name)),
    async run(startedByChange = true) {
      const { receipt } = await run(job, { ...options, startedByChange });
      return [receipt.status, readFileSync(job.output, 'utf8').split('\n')[1], receipt.reason];
    },
  };
}

test.each([
  ['a new file', ({ put }) => put('c.csv', 'amount\n4\n', 300), /c.csv is newer/, '70'],
  ['a copy that keeps its old time', ({ put }) => put('c.csv', 'amount\n4\n', 50), /have changed/, '70'],
  ['a deletion', ({ remove }) => remove('b.csv'), /have changed/, '10'],
  ['the removal of the marker', ({ remove }) => remove('_SUCCESS'), /there is none/, '30'],
])('after %s, a table is not read until its next marker', async (_, change, reason, total) => {
  const sales = shop();
  sales.put('a.csv', 'amount\n1\n', 100);
  sales.put('b.csv', 'amount\n2\n', 100);
  sales.put('_SUCCESS', '', 200);
  expect(await sales.run()).toEqual(['succeeded', '30', undefined]);

  change(sales);
  expect(await sales.run()).toEqual(['superseded', '30', expect.stringMatching(reason)]);

  sales.put('_SUCCESS', '', 400);
  expect(await sales.run()).toEqual(['succeeded', total, undefined]);
});

test('a run that is asked for reads a table that has never had a marker', async () => {
  const sales = shop();
  sales.put('a.csv', 'amount\n1\n', 100);
  expect(await sales.run(false)).toEqual(['succeeded', '10', undefined]);
});

test('a marker for every table does not wait for a lookup that never gets one', async () => {
  const sales = shop({ sales: '_SUCCESS', rates: '_SUCCESS' });
  sales.put('a.csv', 'amount\n1\n', 100);
  sales.put('_SUCCESS', '', 200);
  expect(await sales.run()).toEqual(['succeeded', '10', undefined]);
});
