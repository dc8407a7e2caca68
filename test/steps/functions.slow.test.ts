import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { linesOf, sortedLines } from '../support/rows.ts';
import { project } from './support.ts';

const AGENTS = ['Firefox/128.0 (X11; Linux) é', 'curl/8.5', 'unknown'];
const FILES = {
  'hits.csv': linesOf('id,agent', 6000, (n) => `${n},${n % 4 === 3 ? '' : AGENTS[n % 4]}`),
  'node_modules/agents/index.js': 'exports.parse = (text) => ({ name: /^(\\w+)\\//.exec(text)?.[1] });',
};
const BROWSER = `browser: { takes: ['VARCHAR'], returns: 'VARCHAR', run: (agent) => require('agents').parse(agent).name }`;

test("an npm package's function is a column of a SQL job, and editing it runs its tasks again", async () => {
  const sql =
    'SELECT Browser(agent) AS browser, count(*), max(id) FROM hits WHERE agent.browser() IS DISTINCT FROM $skip GROUP BY 1';
  const job = project(
    `tables: { hits: 'hits.csv' }, splitSize: '40KB', params: { skip: 'curl' }, functions: { ${BROWSER} }, sql: '${sql}'`,
    FILES,
  );
  expect(await sortedLines(await job.run())).toEqual([',3000,5999', 'Firefox,1500,5996']);

  writeFileSync(
    join(job.folder, 'node_modules/agents/index.js'),
    'exports.parse = (text) => ({ name: text.slice(-1) });',
  );
  expect(await sortedLines(await job.run())).toEqual([',1500,5999', '5,1500,5997', 'n,1500,5998', 'é,1500,5996']);
});

test('values cross as they do for a mapper, in steps, joins and checks', async () => {
  const job = project(`
    functions: {
      shown: {
        takes: ['BIGINT', 'HUGEINT', 'DECIMAL(9,2)', 'DATE', 'BOOLEAN', 'DOUBLE'],
        returns: 'VARCHAR',
        run: (...values) => values.map((value) => typeof value + ' ' + value).join('|'),
      },
      twice: { takes: ['INTEGER'], returns: 'DECIMAL(9,1)', run: (n) => 2 * n },
      noon: { takes: [], returns: 'TIMESTAMP', run: () => new Date('2026-06-01T12:00:00Z') },
    },
    checks: { always: 'twice(i) = 4' },
    steps: () => sql(\`SELECT i, shown(i, 2 ** 70, 1.5, '2026-06-01', true, 0.25), noon(), twice(NULL)
      FROM range(3) a(i) JOIN range(4, 6) b(j) ON twice(i) = j\`)`);

  expect(await sortedLines(await job.run())).toEqual([
    '2,bigint 2|bigint 1180591620717411303424|string 1.50|string 2026-06-01|boolean true|number 0.25,2026-06-01 12:00:00,',
  ]);
});

const calling = (definition, name = 'f') =>
  project(
    `sql: 'SELECT ${name}(i) FROM range(3) t(i)', functions: { ${name}: { takes: ['INTEGER'], ${definition} } }`,
  ).run();

test.each([
  [
    `returns: 'INTEGER', run(n) { if (n === 2) throw new RangeError('No'); }`,
    /^The function f failed. RangeError: No.*job\.ts:2.*as f\(2\)/s,
  ],
  [`returns: 'INTEGER', run: (n) => n / 2`, /returned 0.5. As INTEGER/],
  [`returns: 'INTEGER', run: async (n) => n`, /cannot be async/],
])('%s fails the run', async (definition, message) => {
  await expect(calling(definition)).rejects.toMatchObject({ exitStatus: 1, message: expect.stringMatching(message) });
});

test.each([
  [`returns: 'text', run() {}`, 'f', /functions.f.returns is 'text'. Choose from/],
  [`returns: 'INTEGER'`, 'f', /functions.f must be like/],
  [`returns: 'INTEGER', run() {}`, 'Lower', /one of SQL's own/],
])('%s, as %s, is refused', async (definition, name, message) => {
  await expect(calling(definition, name)).rejects.toMatchObject({
    exitStatus: 2,
    message: expect.stringMatching(message),
  });
});
