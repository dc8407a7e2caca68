import { expect, test } from 'vitest';
import { fanjoin } from '../support/command.ts';
import { linesOf } from '../support/rows.ts';
import { project } from './support.ts';

const FILES = { 't.csv': 'k,n\na,10\na,9\n' };
const EMITS = `emits: { k: 'VARCHAR' }`;

const failureOf = (job, options) =>
  job.run(options).then(
    () => expect.fail('The run succeeded.'),
    (error) => error,
  );
const withSteps = (steps) => project(`tables: { t: 't.csv' }, steps: ({ t, other }) => ${steps}`, FILES);

test("an exception names the user's lines and the input's, and is not retried", async () => {
  const job = project(
    `tables: { t: 't.csv' }, splitSize: '16KB',
    steps: ({ t }) => map(t, { name: 'parse', ${EMITS} }, (row) => {
      require('./lib/check.ts').check(row.k);
    })`,
    {
      't.csv': linesOf('k,n', 5000, (n) => `k${n},${n}`),
      'lib/check.ts': `type Key = string;\nexport function check(k: Key) {\n  if (k === 'k4321') throw new RangeError('No good');\n}`,
    },
  );
  const calls = [];
  const invoke = ({ handler, event }, proceed) => {
    if (handler === 'task') calls.push(`${event.turn} ${event.item}`);
    return proceed();
  };
  const error = await failureOf(job, { invoke });
  expect(error.exitStatus).toBe(1);
  expect(error.message.split('\n')).toEqual([
    'The mapper of parse failed. RangeError: No good',
    '    at lib/check.ts:3:28',
    '    at job.ts:4:33',
    `It was reading ${job.folder}/t.csv, line 4,323: { k: 'k4321', n: '4321' }`,
  ]);
  expect(calls).toHaveLength(error.receipt.stages[0].tasks);
});

test.each([
  [`reduce(t, { groupBy: ['k'], ${EMITS} }, () => null.x)`, /reducer of step 1.*job\.ts:2:.*group \{ k: 'a' \}/s],
  [`reduce(t, { groupBy: [], ${EMITS} }, (_, rows) => { [...rows, ...rows] })`, /only once/],
  [`reduce(t, { groupBy: [], ${EMITS}, partition: () => -1 }, () => {})`, /partitioner.*-1.*0 to 3/],
  [`map(t, { ${EMITS}, setup() { throw 'no' } }, () => {})`, /setup of step 1 failed. 'no'/],
  [`map(t, { ${EMITS} }, async () => { await 0; throw new Error('late') })`, /late.*job\.ts:2.*line 2/s],
  [`map(t, { ${EMITS} }, (row, emit) => emit({ k: row.K }))`, /"k" is undefined.*job\.ts:2/s],
  [`map(t, { ${EMITS} }, (row, emit) => emit(row))`, /has "n", which is not among/],
  [`map(t, { ${EMITS} }, ({ k }) => ({ k }))`, /Pass each row to emit/],
  [`map(t, { ${EMITS} }, function* ({ k }) { yield { k } })`, /Pass each row to emit/],
  [`map(t, { ${EMITS}, lookups: { t: lookup(t, 'n') } }, (_, __, task) => task.lookups.t.get(9))`, /never match/],
])('fails the run: %s', async (steps, message) => {
  expect(await failureOf(withSteps(steps))).toMatchObject({ kind: 'run', message: expect.stringMatching(message) });
});

test.each([
  [`map(t, { emit: {} }, () => {})`, /no option "emit". Did you mean "emits".*job\.ts:2/s],
  [`map(t, { emits: { k: 'string' } }, () => {})`, /emits.k is 'string'. Choose from: VARCHAR/],
  [`map(other, { ${EMITS} }, () => {})`, /no table "other"/],
  [`map(t, { ${EMITS}, reads: ['K'] }, () => {})`, /no column "K" in t. Did you mean "k"/],
  [`reduce(t, { groupBy: ['x'], ${EMITS} }, () => {})`, /no column "x"/],
  [`reduce(t, { groupBy: ['k'], orderBy: { n: 'asc' }, ${EMITS} }, () => {})`, /10 before 9.*n: 'BIGINT'/],
  [`reduce(sql('SELECT now() AS t'), { groupBy: [], orderBy: { t: 'asc' }, ${EMITS} }, () => {})`, /t: 'TIMESTAMP'/],
  [`reduce([t, map(t, { ${EMITS} }, () => {})], { groupBy: ['k'], ${EMITS} }, () => {})`, /must have the same columns/],
  [`map(sql('SELECT 1.5 AS x', { types: { x: 'INTEGER' } }), { ${EMITS} }, () => {})`, /gives DECIMAL.*Add a cast/],
  [`map(sql('SELECT 1 AS x, 2 AS x'), { ${EMITS} }, () => {})`, /name of its own/],
  [`sql('FROM a', { from: { a: sql('FROM t', { output: 'o/' }) }, output: 'o/b.csv' })`, /Two outputs/],
  [`sql('FROM t', { output: 't.csv' })`, /would be read as input/],
  [`map(t, { name: 'p' + process.pid, ${EMITS} }, () => {})`, /other steps than it gave the planner/],
  ['{}', /steps must return/],
  ['{ return }}', /job\.ts:2:\d+: Expected/],
  [`require('absent')`, /job\.ts:2:\d+: Could not resolve "absent"/],
])('refuses the job: %s', async (steps, message) => {
  expect(await failureOf(withSteps(steps))).toMatchObject({ kind: 'job', message: expect.stringMatching(message) });
});

test('an error in a promise that was not awaited fails the run at once, and is printed only as its reason', async () => {
  const { path } = withSteps(`map(t, { ${EMITS} }, (row) => [row.k].forEach(async (k) => JSON.parse('secret ' + k)))`);
  const { status, stderr } = await fanjoin(['run', path]);
  expect(status).toBe(1);
  expect(stderr).toMatch(/^The job's code failed. SyntaxError.*job\.ts:2.*not awaited/s);
  expect(stderr.match(/secret/g)).toHaveLength(1);
});

test.each([
  'setTimeout(() => emit({ k }), 300)',
  "require('node:fs/promises').stat('.').then(() => new Promise((go) => setTimeout(go, 200))).then(() => emit({ k })).catch(() => {})",
])('a row that comes after its task has ended fails the run: %s', async (late) => {
  const error = await failureOf(withSteps(`map(t, { ${EMITS} }, ({ k }, emit) => { ${late} })`));
  expect(error).toMatchObject({ kind: 'run', message: expect.stringMatching(/after its task had ended.*job\.ts:2/s) });
});

test('timers that emit nothing do no harm', async () => {
  const job = withSteps(`map(t, { ${EMITS}, setup: () => setInterval(() => {}, 1000) }, ({ k }, emit) => {
    setTimeout(() => {}, 50);
    emit({ k });
  })`);
  expect(await (await job.run()).rows()).toEqual([{ k: 'a' }, { k: 'a' }]);
});

test.each([
  ['t', 'k,n\na,$10\na,$9\n', /"\$10" makes it text.*tables\.t\.types/s],
  ["sql('SELECT k, n FROM t')", 'k,n\na,1O\na,9\na,10\n', /"1O" makes it text.*tables\.t\.types/s],
  ['t', 'k,n\na,10:00\na,9:00\n', /would order n as text.*TIME/],
])('a reducer of %s does not order numbers or times as text: %j', async (input, content, message) => {
  const steps = `reduce(${input}, { groupBy: ['k'], orderBy: { n: 'asc' }, ${EMITS} }, () => {})`;
  const job = project(`tables: { t: 't.csv' }, steps: ({ t }) => ${steps}`, { 't.csv': content });
  expect(await failureOf(job)).toMatchObject({ exitStatus: 2, message: expect.stringMatching(message) });
});
