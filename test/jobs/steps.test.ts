import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { run } from 'fanjoin';
import { expect, test } from 'vitest';
import { checkJob } from '../../engine/job/check.ts';
import { admit } from '../../functions/stack-input.ts';
import { asWritten } from '../../statemachine/stack-client.ts';
import { folderWith } from '../support/files.ts';

const ORDERS = 'id,shop,amount\n1,a,10\n2,a,-5\n3,b,7\n';

function project(job, files = {}) {
  const text = JSON.stringify({ tables: { orders: 'orders.csv' }, ...job });
  const folder = folderWith({ 'orders.csv': ORDERS, 'job.json': text, ...files });
  return {
    run: () => run(join(folder, 'job.json')),
    read: (name) => (existsSync(join(folder, name)) ? readFileSync(join(folder, name), 'utf8') : undefined),
  };
}

test('steps read one another in any order, from .sql files too, and the last gives the result', async () => {
  const steps = {
    totals: { sql: 'SELECT shop, sum(amount) AS total FROM Clean GROUP BY 1 ORDER BY 1', output: 'totals.csv' },
    clean: { sql: 'my queries/clean.sql' },
    best: { sql: 'SELECT max(total) AS best, (SELECT count(*) FROM orders) AS orders FROM totals' },
  };
  const sql = '\ufeff-- Not the totals, nor the best\r\nFROM orders\r\nWHERE amount > $least;\r\n';
  const job = project({ steps, params: { least: 0 } }, { 'my queries/clean.sql': sql });

  expect(await (await job.run()).rows()).toEqual([{ best: 10n, orders: 3n }]);
  expect(job.read('totals.csv')).toBe('shop,total\na,10\nb,7\n');
});

test("the last step's output is the job's, and the job's own is laid over it", async () => {
  const steps = { all: { sql: 'SELECT id FROM orders LIMIT 1', output: { path: 'own.txt', format: 'jsonl' } } };
  const [own, over] = [project({ steps }), project({ steps, output: 'over.txt' })];

  expect((await own.run()).receipt.output).toMatch(/own.txt$/);
  await over.run();
  expect([over.read('own.txt'), over.read('over.txt')]).toEqual([undefined, '{"id":1}\n']);
});

test('a query that ends in .sql is not a path', async () => {
  const job = project({ sql: 'FROM (SELECT 1 AS sql) t SELECT t.sql' });
  expect(await (await job.run()).rows()).toEqual([{ sql: 1 }]);
});

test.each([
  [{ a: { sql: 'FROM b' }, b: { sql: 'FROM a' } }, 'in a circle: a → b → a'],
  [{ a: { sql: 'FROM a' } }, 'in a circle: a → a'],
  [{ Orders: { sql: 'SELECT 1' } }, 'steps has "Orders" twice'],
  [{ a: { sql: 'SELECT\nnaem FROM orders' } }, /^In a: SQL, line 2, column 1/],
  [{ clean: { sql: 'SELECT 1' }, b: { sql: 'FROM claen' } }, /In b: .*no table "claen".*Did you mean "clean"/],
  [{ a: { sql: 'SELECT 1', check: {} } }, 'Unknown key "steps.a.check". Did you mean "checks"'],
  [{ a: { sql: 'SELECT 1', checks: { notnull: [] } } }, 'Did you mean "notNull"'],
  [{ a: { sql: 'absent.sql' } }, /There is no SQL file at .*absent.sql/],
  [{ a: { sql: 'latin.sql' } }, 'latin.sql is not UTF-8'],
  [{ b: { sql: 'SELECT 1' }, 2: { sql: 'SELECT 2' } }, 'not by numbers'],
  [[{ sql: 'SELECT 1' }], 'steps must be a mapping'],
  [{}, 'there are 1 to 200'],
])('%j is refused', async (steps, message) => {
  const refusal = project({ steps }, { 'latin.sql': Buffer.from("SELECT 'é'", 'latin1') }).run();
  await expect(refusal).rejects.toThrow(message);
  await expect(refusal).rejects.toMatchObject({ exitStatus: 2 });
});

test('a job with steps reaches a stack unchanged', () => {
  const steps = {
    a: { sql: 'FROM t JOIN t u USING (k)', output: 'a/', expect: { u: { maxUnmatched: '1.5%' } } },
    b: { sql: 'FROM a', output: 'b.csv', checks: { always: 'k > 0' } },
  };
  const job = checkJob({ tables: { t: 't/' }, steps, checks: { minRows: 1 } }, 's3://shop');
  expect(checkJob(JSON.parse(JSON.stringify(asWritten(job))), '/')).toEqual(job);
});

test.each([
  [() => join(folderWith({ 'q.sql': 'SELECT 1' }), 'q.sql'), 'On a stack every path starts with s3://'],
  [() => 's3://work/area/runs/q.sql', "the stack's work area"],
])('a stack reads no .sql file of its own', async (path, message) => {
  const deployment = { work: 's3://work/area', concurrency: 1, jobs: {} };
  await expect(admit({ job: { steps: { a: { sql: path() } } } }, deployment)).rejects.toThrow(message);
});
