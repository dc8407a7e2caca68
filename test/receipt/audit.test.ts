import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { run } from 'fanjoin';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { fanjoin } from '../support/command.ts';
import { folderWith } from '../support/files.ts';

const FILES = {
  'sales.csv': 'id,user\n1,ann\n2,ann\n3,bob\n4,\n5,CAT\n6,"dan "\n7,007x\n8,eve\n9,eve\n',
  'users.csv':
    'user,city,current\nann,Oslo,true\nbob,Rome,true\nbob,Bern,false\ncat,Kyiv,true\ndan,Lima,false\n7x,Doha,true\n,Nome,true\n,Nome,true\n',
};
const SQL = 'SELECT count(*) AS n FROM sales LEFT JOIN users u USING (user)';

function jobOf(files, keys) {
  const folder = folderWith(files);
  return { sql: SQL, tables: { sales: join(folder, 'sales.csv'), users: join(folder, 'users.csv') }, ...keys };
}

describe.each([{}, { strategy: 'shuffle', splitSize: '40B', partitions: 2 }])('an audit with %j', (settings) => {
  test('counts rows and keys, gives examples and spots near misses', async () => {
    const { receipt } = await run(jobOf(FILES, settings), { audit: true });
    const one = (key, rows = 1) => ({ key: [key], rows });
    expect(receipt.joins).toEqual({
      u: {
        leftRows: 9,
        nullKeys: 1,
        unmatched: 6,
        duplicateKeys: 1,
        rowsOut: 10,
        leftDuplicateKeys: 2,
        unmatchedKeys: 4,
        nearMisses: { trimmed: 1, ignoringCase: 1, ignoringLeadingZeros: 1 },
        examples: {
          unmatched: [one('eve', 2), one('007x'), one('CAT'), one('dan ')],
          duplicated: [one('bob', 2)],
          leftDuplicated: [one('ann', 2), one('eve', 2)],
          hot: [one('ann', 2), one('bob', 2)],
        },
      },
    });
  });

  test('takes the rest of ON into account', async () => {
    const sql = 'SELECT count(*) FROM sales s JOIN users u ON s.user = u.user AND u.current AND s.id > 1';
    const { receipt } = await run(jobOf(FILES, { ...settings, sql }), { audit: true });
    expect(receipt.joins.u).toMatchObject({ leftRows: 9, unmatched: 7, duplicateKeys: 0, rowsOut: 2 });
  });
});

test('an audit agrees with counting by loops', async () => {
  const keys = fc.array(fc.option(fc.integer({ min: -2, max: 4 })), { maxLength: 12 });
  const property = fc.asyncProperty(keys, keys, fc.constantFrom('LEFT', 'INNER'), async (left, right, kind) => {
    const file = (values) => `id,user\n${values.map((value, id) => `${id},${value ?? ''}\n`).join('')}`;
    const job = jobOf(
      { 'sales.csv': file(left), 'users.csv': file(right) },
      { sql: `FROM sales ${kind} JOIN users USING (user)` },
    );
    const matches = left.map((key) => right.filter((other) => key !== null && key === other).length);

    const { receipt } = await run(job, { audit: true });

    expect(receipt.joins.users).toMatchObject({
      leftRows: left.length,
      nullKeys: left.filter((key) => key === null).length,
      unmatched: matches.filter((count) => count === 0).length,
      duplicateKeys: new Set(right.filter((key, index) => key !== null && right.indexOf(key) < index)).size,
      rowsOut: matches.reduce((total, count) => total + Math.max(count, kind === 'LEFT' ? 1 : 0), 0),
    });
  });
  await fc.assert(property, { seed: 3, numRuns: 20 });
});

describe('WHERE', () => {
  const DAYS = {
    'sales.csv': `day,user,code\n${'1,ann,7\n'.repeat(200)}2,eve,x\n2,dan,7\n3,ann,7\n3,eve,x\n`,
    'users.csv': 'user,city,day\nann,Oslo,1\nbob,Rome,2\nbob,Bern,2\n',
  };
  const JOIN = 'sales s LEFT JOIN users u USING (user)';

  test.each([
    [`FROM ${JOIN} WHERE s.day = 1`, 200, 0],
    [`FROM ${JOIN} WHERE s.day = 2`, 2, 2],
    [`FROM ${JOIN} WHERE s.day = 3 AND u.city IS NULL`, 2, 1],
    [`FROM ${JOIN} WHERE u.city = 'Rome'`, 204, 3],
    [`FROM ${JOIN} WHERE s.day = 2 OR u.city = 'Rome'`, 204, 3],
    [`FROM ${JOIN} WHERE s.day = (SELECT max(day) FROM sales)`, 2, 1],
    [`FROM ${JOIN} WHERE s.day IN (SELECT day FROM users WHERE city = 'Rome')`, 2, 2],
    [`WITH j AS (SELECT s.day + 1 AS next, city FROM ${JOIN}) FROM j WHERE next = 4 AND city IS NULL`, 2, 1],
    [`FROM (SELECT s.day FROM ${JOIN} UNION ALL SELECT 1) WHERE day = 2`, 2, 2],
    [`SELECT s.user FROM ${JOIN} JOIN users v ON v.day = s.day WHERE s.day = 2`, 2, 2],
    ['FROM sales s JOIN users u USING (user) WHERE s.day = 3 AND code::INTEGER = 7', 2, 1],
  ])('%s has %i left rows, and %i unmatched', async (sql, leftRows, unmatched) => {
    const { receipt } = await run(jobOf(DAYS, { sql }), { audit: true });
    expect(receipt.joins.u).toMatchObject({ leftRows, unmatched });
  });

  test("a day is judged by its own rows, and its own keys' duplicates", async () => {
    const sql = 'SELECT count(*) AS n FROM sales LEFT JOIN users u USING (user, day) WHERE day = $day';
    const expectation = { u: { maxUnmatched: '2%', relationship: 'many-to-one' } };
    const runDay = (day) => run(jobOf(DAYS, { sql, params: { day }, expect: expectation }));

    expect(await (await runDay(1)).rows()).toEqual([{ n: 200n }]);
    await expect(runDay(3)).rejects.toThrow('2 of 2 left rows (100%) found no match');
  });
});

describe('expect', () => {
  test.each([
    [{ relationship: 'many-to-one' }, '1 key occurs more than once in u: "bob" (2 rows)'],
    [{ relationship: 'one-to-many' }, '2 keys occur more than once on the left: "ann" (2 rows), "eve" (2 rows)'],
    [{ maxUnmatched: 5 }, '6 of 9 left rows (66.7%) found no match in u: "eve" (2 rows)'],
    [{ maxUnmatched: '66%' }, '1 unmatched key would match if trimmed.'],
  ])('%j is broken', async (u, message) => {
    await expect(run(jobOf(FILES, { expect: { u } }))).rejects.toMatchObject({
      exitStatus: 3,
      message: expect.stringContaining(message),
    });
  });

  test.each([6, '67%'])('maxUnmatched %s holds', async (maxUnmatched) => {
    expect(await (await run(jobOf(FILES, { expect: { u: { maxUnmatched } } }))).rows()).toEqual([{ n: 10n }]);
  });

  test('a name that is no join is a mistake, not a check that passes', async () => {
    const refusal = run(jobOf(FILES, { expect: { sales: { maxUnmatched: 0 } } }));
    await expect(refusal).rejects.toMatchObject({
      exitStatus: 2,
      message: expect.stringContaining('expect.sales names no join'),
    });
  });

  test('when broken, the command exits with 3, the last good result stays, and the receipt has the findings', async () => {
    const job = {
      sql: SQL,
      tables: { sales: 'sales.csv', users: 'good.csv' },
      output: 'out.csv',
      expect: { u: { relationship: 'many-to-one' } },
    };
    const cwd = folderWith({ ...FILES, 'good.csv': 'user,city\nann,Oslo\n', 'job.json': JSON.stringify(job) });
    expect((await fanjoin(['run', 'job.json'], { cwd })).stderr).toContain('Join with u: 9 left rows, 7 unmatched');

    const { status, stderr } = await fanjoin(['run', 'job.json', '--table', 'users=users.csv', '--report', 'r.json'], {
      cwd,
    });

    expect([status, stderr]).toEqual([3, expect.stringContaining('"bob"')]);
    expect(readFileSync(join(cwd, 'out.csv'), 'utf8')).toBe('n\n9\n');
    expect(JSON.parse(readFileSync(join(cwd, 'r.json'), 'utf8'))).toMatchObject({
      status: 'failed',
      joins: { u: { duplicateKeys: 1 } },
    });
  });
});

test('expect holds a SQL step of a TypeScript job to account', async () => {
  const folder = folderWith({
    ...FILES,
    'job.ts': `import { defineJob, map, sql } from 'fanjoin';
      export default defineJob({
        tables: { sales: 'sales.csv', users: 'users.csv' },
        expect: { u: { maxUnmatched: 0 } },
        steps: ({ sales }) => {
          const tidy = map(sales, { emits: { user: 'VARCHAR' } }, ({ user }, emit) => emit({ user: user && user.trim().toLowerCase() }));
          return sql('FROM tidy JOIN users u USING (user)', { from: { tidy } });
        },
      });`,
  });
  await expect(run(join(folder, 'job.ts'))).rejects.toMatchObject({
    exitStatus: 3,
    receipt: { joins: { u: { leftRows: 9, unmatched: 4 } } },
  });
});
