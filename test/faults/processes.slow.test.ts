import { spawn } from 'node:child_process';
import { subscribe } from 'node:diagnostics_channel';
import { once } from 'node:events';
import { readdirSync, watch, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { run } from 'fanjoin';
import { expect, test, vi } from 'vitest';
import { contentsOf } from '../sinks/support.ts';
import { CLI } from '../support/command.ts';
import { folderWith } from '../support/files.ts';
import { asCsv, csvOf, dice, expectedRows, publishedRows, QUERIES, rowsFor, sorted, tablesIn } from './shop.ts';

const KILLS = Number(process.env.FANJOIN_KILLS ?? 8);
const chance = dice(1);
const newFiles = () => ({ 'users/a.csv': rowsFor('users', 10, chance), 'sales/a.csv': rowsFor('sales', 60, chance) });
const everythingIn = (folder) => readdirSync(folder, { recursive: true });

/** Starts the command as a shell would: in a process group of its own, which its workers join. */
function start(folder, job, scratch) {
  writeFileSync(`${folder}/job.json`, JSON.stringify(job));
  const args = [CLI, 'run', `${folder}/job.json`, '--work', `${folder}/work`];
  const child = spawn(process.execPath, args, {
    detached: true,
    stdio: 'ignore',
    env: { ...process.env, TMPDIR: scratch },
  });
  const signal = (name, id = -child.pid) => {
    try {
      return process.kill(id, name);
    } catch {
      return false;
    }
  };
  return { pid: child.pid, ended: once(child, 'exit'), signal, anyAlive: () => signal(0) };
}

test(
  'a kill at any moment leaves one whole result, and the next run leaves nothing stray',
  async () => {
    const files = newFiles();
    const [folder, scratch] = [folderWith(asCsv(files)), folderWith()];
    const path = `${folder}/out`;
    const output = { path, format: 'jsonl', partitionBy: ['product', 'user_id'] };
    const job = { sql: QUERIES[2], tables: tablesIn(folder), output, strategy: 'shuffle', partitions: 2 };
    const startedAt = Date.now();
    expect(await start(folder, job, scratch).ended).toEqual([0, null]);
    const duration = Date.now() - startedAt;

    let standing = await expectedRows(job.sql, files);
    for (let kill = 0; kill < KILLS; kill++) {
      files['sales/a.csv'] = rowsFor('sales', 60, chance);
      writeFileSync(`${folder}/sales/a.csv`, csvOf('sales', files['sales/a.csv']));
      const watcher = watch(path);
      const command = start(folder, job, scratch);
      // Publishing is a small share of a run, so every other kill waits for it.
      const moment =
        kill % 2 ? once(watcher, 'change').then(() => sleep(chance.below(80))) : sleep(chance.below(duration));
      await Promise.race([moment, command.ended]);
      command.signal('SIGKILL');
      await command.ended;
      watcher.close();
      const rows = await publishedRows(path);
      expect([standing, await expectedRows(job.sql, files)]).toContainEqual(rows);
      standing = rows;
    }

    expect(await start(folder, job, scratch).ended).toEqual([0, null]);
    expect(await publishedRows(path)).toEqual(await expectedRows(job.sql, files));
    const { wanted } = await contentsOf(path);
    const isWanted = (name) => wanted.some((file) => file === name || file.startsWith(`${name}/`));
    expect(everythingIn(path).filter((name) => !isWanted(name))).toEqual([]);
    expect(everythingIn(path)).toContain('_SUCCESS');
  },
  60_000 + KILLS * 30_000,
);

test.each([
  ['Ctrl-C', (command) => command.signal('SIGINT')],
  ['SIGTERM to the command alone', (command) => command.signal('SIGTERM', command.pid)],
])('%s leaves no process, scratch file or output', async (_, interrupt) => {
  const [folder, scratch] = [folderWith(asCsv(newFiles())), folderWith()];
  const endless = 'SELECT product, sum(hash(i, amount)) AS n FROM sales, range(100000000000) AS t(i) GROUP BY 1';
  const job = { sql: endless, tables: tablesIn(folder), output: `${folder}/out/`, splitSize: '300B' };
  const command = start(folder, job, scratch);
  try {
    const workerIsBusy = () => readdirSync(scratch).some((name) => !name.includes(`-${command.pid}-`));
    await vi.waitUntil(workerIsBusy, { timeout: 60_000 });
    interrupt(command);
    expect((await command.ended)[0]).not.toBe(0);
    expect(command.anyAlive()).toBe(false);
    expect(everythingIn(scratch)).toEqual([]);
    expect(readdirSync(folder)).not.toContain('out');
  } finally {
    command.signal('SIGKILL');
  }
});

test.each(['SIGINT', 'SIGTERM'])('%s is obeyed during planning', async (signal) => {
  // DuckDB works a constant out while it binds the query, and this one would take hours.
  const sql = "FROM range(levenshtein(repeat('a', 3000000), repeat('b', 3000000)))";
  const [folder, scratch] = [folderWith(), folderWith()];
  const command = start(folder, { sql, output: `${folder}/out/` }, scratch);
  try {
    const planning = () => everythingIn(scratch).some((name) => name.match(`-${command.pid}-\\w+/`));
    await vi.waitUntil(planning, { timeout: 60_000 });
    await sleep(500);
    command.signal(signal, command.pid);
    expect((await command.ended)[0]).not.toBe(0);
    expect(command.anyAlive()).toBe(false);
    expect(everythingIn(scratch)).toEqual([]);
  } finally {
    command.signal('SIGKILL');
  }
});

const workers = [];
subscribe('child_process', ({ process: child }) => workers.push(child));

test.each([
  ['is killed', 'SIGKILL'],
  ['hangs', 'SIGSTOP'],
])('a worker that %s changes nothing', async (_, signal) => {
  const files = newFiles();
  const folder = folderWith(asCsv(files));
  const job = { sql: QUERIES[0], tables: tablesIn(folder), strategy: 'shuffle', concurrency: 1 };
  const errors = [];
  let tasks = 0;
  const invoke = ({ handler }, proceed) => {
    const strikes = handler === 'task' && ++tasks === 2;
    const attempt = proceed();
    attempt.catch(({ name }) => errors.push(name));
    if (strikes) for (const worker of workers.filter(({ connected }) => connected)) worker.kill(signal);
    return attempt;
  };
  const result = await run(job, { work: `${folder}/work`, invoke, timeoutSeconds: 4 });
  expect(sorted(await result.rows())).toEqual(await expectedRows(job.sql, files));
  expect(errors).toContain(signal === 'SIGKILL' ? 'Runtime.OutOfMemory' : 'Sandbox.Timedout');
});
