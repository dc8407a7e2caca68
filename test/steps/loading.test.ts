import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { defineJob, run, sql } from 'fanjoin';
import { expect, test } from 'vitest';
import textbook from '../../examples/left-join-mapreduce/job.ts';
import { fanjoin } from '../support/command.ts';
import { folderWith } from '../support/files.ts';
import { sortedLines } from '../support/rows.ts';
import { IMPORTS, project, reused } from './support.ts';

const GREET = `steps: ({ t }) => map(t, { emits: { text: 'VARCHAR' } }, ({ k }, emit, { params }) =>
  emit({ text: require('greeting') + k + (params.end ?? '') }))`;

test('an edit to an import redoes the tasks, and a move of the code does not', async () => {
  const table = join(folderWith({ 't.csv': 'k\nyou\n' }), 't.csv');
  const job = project(`tables: { t: '${table}' }, ${GREET}`, {
    'node_modules/greeting/index.js': "module.exports = 'hello '",
  });
  const work = folderWith();
  expect(await sortedLines(await job.run({ work }))).toEqual(['hello you']);

  const moved = join(folderWith(), 'elsewhere');
  cpSync(job.folder, moved, { recursive: true });
  expect(reused(await run(join(moved, 'job.ts'), { work }))).toEqual([true]);

  writeFileSync(join(job.folder, 'node_modules/greeting/index.js'), "module.exports = 'howdy '");
  expect(await sortedLines(await job.run({ work }))).toEqual(['howdy you']);
  const { stdout } = await fanjoin(['run', job.path, '--work', work, '--param', 'end=!']);
  expect(stdout).toBe('text\nhowdy you!\n');
});

test('a volatile step is never reused', async () => {
  const job = project(`steps: () => map(sql('SELECT 1'), { emits: { n: 'DOUBLE' }, volatile: true },
    (_, emit) => emit({ n: Math.random() }))`);
  expect(await sortedLines(await job.run())).not.toEqual(await sortedLines(await job.run()));
});

test("nor is the work of a volatile reducer's combiner", async () => {
  const job = project(`steps: () => reduce(sql('SELECT 1 AS n'), {
    groupBy: [], emits: { n: 'VARCHAR' }, volatile: true, combine: (_, rows, emit) => emit({ n: String(Math.random()) }),
  }, (_, rows, emit) => { for (const row of rows) emit(row); })`);
  expect(await sortedLines(await job.run())).not.toEqual(await sortedLines(await job.run()));
});

test('a module may be a plain SQL job, and what it prints stays out of the result', async () => {
  const { path, folder } = project(`sql: (console.log('loading'), 'SELECT k FROM t'), tables: { t: 't.csv' }`, {
    't.csv': 'k\nyou\n',
  });
  const { stdout, stderr } = await fanjoin(['run', path, '--work', join(folder, 'work')]);
  expect(stdout).toBe('k\nyou\n');
  expect(stderr).toContain('loading');
});

test('a program runs a job that it imports, with keys of its own laid over it', async () => {
  const users = { path: folderWith({ 'u.tsv': 'u1\tUT\nu9\tNY\n' }), columns: ['user_id', 'location_id'] };
  const result = await run({ ...textbook, tables: { ...textbook.tables, users } }, { work: folderWith() });
  expect(await sortedLines(result)).toEqual(['p1,1', 'p2,1', 'p3,1', 'p4,1', 'p5,1']);
});

test('steps that no worker could load are refused, with the way forward', async () => {
  const steps = () => sql('SELECT 1');
  for (const job of [defineJob({ steps }), { steps }, { ...textbook, steps }]) {
    await expect(run(job)).rejects.toThrow(/in a file of its own/);
  }
});

test.each([
  ['the program itself', "await run(defineJob({ steps: () => sql('SELECT 1') }))"],
  ['a function with arguments', "await run((await import('./make.mjs')).make(2))"],
])('steps from %s are refused, and the program is not run twice', async (_, statement) => {
  const cwd = folderWith({
    'make.mjs': `${IMPORTS} export const make = (n) => defineJob({ steps: () => sql('SELECT ' + n) }); export default make(1);`,
    'main.mjs': `${IMPORTS} import { run } from 'fanjoin'; import fs from 'node:fs'; fs.appendFileSync('starts', '.'); ${statement}`,
  });
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(process.cwd(), join(cwd, 'node_modules/fanjoin'));
  await expect(promisify(execFile)(process.execPath, ['main.mjs'], { cwd })).rejects.toThrow(/in a file of its own/);
  expect(readFileSync(join(cwd, 'starts'), 'utf8')).toBe('.');
});

test('a job stops when it is told to, even in an endless mapper', async () => {
  const job = project(`steps: () => map(sql('SELECT 1'), { emits: { n: 'DOUBLE' } }, () => { for (;;); })`);
  const stop = new AbortController();
  const onProgress = ({ stages }) => stages[1]?.tasks && stop.abort();
  await expect(job.run({ signal: stop.signal, onProgress })).rejects.toThrow('The run was stopped.');
});

test('a YAML job cannot name code', async () => {
  const folder = folderWith({ 'job.yaml': 'steps: { program: { code: abc, steps: [], result: 0 } }' });
  await expect(run(join(folder, 'job.yaml'))).rejects.toThrow('Unknown key "steps.program.code"');
  const job = 'sql: SELECT f()\nfunctions: { functions: { code: abc, signatures: [] } }';
  await expect(run(join(folderWith({ 'job.yaml': job }), 'job.yaml'))).rejects.toThrow(/in a \.ts or \.js job file/);
});
