import { execFileSync } from 'node:child_process';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { namePaths } from '../../cli/quick-tables.ts';
import { CLI, fanjoin } from '../support/command.ts';
import { folderWith } from '../support/files.ts';

const cwd = folderWith({
  "l'été/orders.csv": 'id,user\n1,007\n2,8\n',
  'users.csv': 'user,city\n007,Oslo\n',
  'count.sql': '-- How many\nSELECT count(*) AS n, sum(x) AS total FROM t;\n',
  'job.yaml': "sql: FROM 'users.csv'",
});
const piped = (input, ...args) =>
  execFileSync(process.execPath, [CLI, 'run', ...args], { cwd, input, encoding: 'utf8', stdio: 'pipe' });

test.each([
  ["FROM 'a/x.csv' JOIN 'b/X.csv.gz' y USING (k), 'a/x.csv' z", { x: 'a/x.csv', X_1: 'b/X.csv.gz' }],
  ['FROM "logs/day=*/*.json", other', { logs: 'logs/day=*/*.json' }],
  ["PIVOT 's3://shop/sales/' ON day", { sales: 's3://shop/sales/' }],
  ["SELECT 'a.csv'", {}],
])('the paths in %s', async (sql, paths) => {
  expect(Object.fromEntries((await namePaths(sql)).paths)).toEqual(paths);
});

test('a path in FROM is a table named after its file, and - is standard input', () => {
  const sql = `WITH users AS (SELECT 'é') SELECT orders.id, city, more
    FROM 'l''été/orders.csv' JOIN 'users.csv' USING (user) JOIN '-' USING (id)`;
  const flags = ['--sql', sql, '--set', 'tables.stdin.columns=[id, more]'];
  expect(piped('1\tyes\n', ...flags)).toBe('id,city,more\n1,Oslo,yes\n');
});

test('a .sql file is a job, and standard input is known by its content', () => {
  expect(piped(gzipSync('{"x":1}\n{"x":2}\n'), 'count.sql', '--table', 't=-')).toBe('n,total\n2,3\n');
});

test.each([
  [['run', 'job.yaml'], 'no table "users.csv"'],
  [['run', '--sql', "FROM 'users.csv'", '--table', 't=users.csv'], 'no table "users.csv"'],
  [['watch', 'count.sql', '--table', 't=-'], 'Standard input cannot'],
])('%j is refused', async (args, message) => {
  expect(await fanjoin(args, { cwd })).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
});
