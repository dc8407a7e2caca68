import { expect, test } from 'vitest';
import { checkJob } from '../../engine/job/check.ts';
import { parseYaml } from '../../engine/job/job-file.ts';
import { asWritten, StackClient } from '../../statemachine/stack-client.ts';
import { fanjoin } from '../support/command.ts';

test('a job means the same on the stack as where it was checked', async () => {
  const table = { columns: [2026, 'b'], types: { b: 'DATE' }, quote: '', nulls: ['\\N', -999, '007'], skipRows: 1 };
  const job = checkJob(
    {
      sql: 'FROM a JOIN b USING (b)\n-- "quoted": #not a comment',
      tables: { a: { ...table, path: ['a b/', 'é/*.csv'], delimiter: '\\t' }, b: { path: 'b', delimiter: '\\\\' } },
      output: { path: 'out/', format: 'csv', partitionBy: ['b'] },
      params: { text: '1.10', number: 1e-7, nothing: null, yes: true },
      splitSize: '1.5MB',
      maxCost: '$0.5',
      expect: { a: { maxUnmatched: '0.25%' }, b: { relationship: 'many-to-one', maxUnmatched: 0 } },
    },
    's3://shop',
  );
  expect(checkJob(await parseYaml(JSON.stringify(asWritten(job)), 'job'), 's3://work/requests')).toEqual(job);
});

test('so does one whose tables are in a catalog', () => {
  const [orders, output] = ['shop.orders', 'shop.totals'].map((table) => ({ catalog: 'glue', table }));
  for (const keys of [{ sql: 'FROM orders', output }, { steps: { only: { sql: 'FROM orders', output } } }]) {
    const job = checkJob({ tables: { orders }, ...keys }, 's3://shop');
    expect(checkJob(JSON.parse(JSON.stringify(asWritten(job))), 's3://work/requests')).toEqual(job);
  }
});

test('a stack of another release is explained before anything starts', async () => {
  const client = new StackClient({ fanjoin: '0.0.1', build: 'abc', id: 'Joins', stateMachine: '', work: 's3://work' });
  await expect(client.start('totals', {})).rejects.toThrow(/stack runs fanjoin 0\.0\.1.*Deploy the stack again/s);
});

test.each([
  [['run', '--job', 'totals'], /needs --stack/],
  [['run', '--job', 'totals', '--stack', 'S', '-o', 's3://b/out/'], /Only --param/],
  [['run', '--sql', 'SELECT 1', '--stack', 'S', '--work', 'here'], /cannot be used with/],
  [['status'], /--stack/],
])('%j is a mistake', async (args, message) => {
  expect(await fanjoin(args)).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
});
