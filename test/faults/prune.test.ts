import { existsSync, readdirSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { run } from 'fanjoin';
import { afterEach, expect, test, vi } from 'vitest';
import { pruneWork } from '../../engine/schedule/clean-work.ts';
import { folderWith } from '../support/files.ts';
import { asCsv, dice, expectedRows, QUERIES, rowsFor, sorted, tablesIn } from './shop.ts';

const files = { 'users/a.csv': rowsFor('users', 10, dice(1)), 'sales/a.csv': rowsFor('sales', 30, dice(2)) };
const job = (query) => ({ sql: QUERIES[query], tables: tablesIn(folderWith(asCsv(files))), strategy: 'shuffle' });
const everythingIn = (folder) => readdirSync(folder, { recursive: true }).sort();
afterEach(() => vi.unstubAllEnvs());

function letHoursPass(work, hours) {
  for (const name of everythingIn(work)) {
    const time = statSync(`${work}/${name}`).mtimeMs / 1000 - hours * 3600;
    utimesSync(`${work}/${name}`, time, time);
  }
}

function pruneNow(work) {
  rmSync(`${work}/cache/.pruned`, { force: true });
  return pruneWork(work);
}

test("a run removes what is over a week old, and nothing of the user's", async () => {
  const work = folderWith({ 'data/mine.csv': '', 'runs/monday/log': '', 'cache/mine.json': '' });
  const mine = everythingIn(work);
  await run({ ...job(0), output: `${folderWith()}/out/` }, { work });
  const old = everythingIn(work).filter(
    (name) => name.includes('/') && !name.includes('.pruned') && !mine.includes(name),
  );
  const left = () => old.filter((name) => existsSync(`${work}/${name}`));
  letHoursPass(work, 6 * 24);
  await run(job(1), { work });
  expect(left()).toEqual(old);
  letHoursPass(work, 2 * 24);
  await run(job(1), { work });
  expect(left()).toEqual([]);
  expect(everythingIn(work)).toEqual(expect.arrayContaining(mine));
});

test('past its size the oldest data goes first', async () => {
  const work = folderWith();
  await run(job(0), { work });
  const older = readdirSync(`${work}/data`);
  letHoursPass(work, 2);
  const second = job(1);
  await run(second, { work });
  const newer = readdirSync(`${work}/data`).filter((name) => !older.includes(name));
  vi.stubEnv(
    'FANJOIN_WORK_SIZE',
    String(newer.reduce((total, name) => total + statSync(`${work}/data/${name}`).size, 0)),
  );
  await pruneNow(work);
  expect(readdirSync(`${work}/data`)).toEqual(newer);
  for (const { tasks, reused } of (await run(second, { work })).receipt.stages) expect(reused).toBe(tasks);
});

test('a run under way keeps its data, and a finished one its rows', async () => {
  const work = folderWith();
  const repeated = job(0);
  await run(repeated, { work });
  letHoursPass(work, 2);
  const data = readdirSync(`${work}/data`);
  vi.stubEnv('FANJOIN_WORK_SIZE', '1B');
  const invoke = async (_, proceed) => {
    await pruneNow(work);
    expect(readdirSync(`${work}/data`)).toEqual(data);
    return proceed();
  };
  const result = await run(repeated, { work, invoke });
  await pruneNow(work);
  expect(readdirSync(`${work}/data`).length).toBeLessThan(data.length);
  expect(sorted(await result.rows())).toEqual(await expectedRows(QUERIES[0], files));
});

test('it looks again only after a few minutes', async () => {
  const work = folderWith();
  await run(job(0), { work });
  const expired = `${work}/data/${'0'.repeat(32)}-${'0'.repeat(8)}`;
  writeFileSync(expired, '');
  utimesSync(expired, 1e9, 1e9);
  await pruneWork(work);
  expect(existsSync(expired)).toBe(true);
  letHoursPass(work, 1);
  await pruneWork(work);
  expect(existsSync(expired)).toBe(false);
});
