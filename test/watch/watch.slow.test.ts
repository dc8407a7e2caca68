import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, renameSync, rmSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { createStore } from '../../engine/store/index.ts';
import { CLI, fanjoin } from '../support/command.ts';
import { folderWith } from '../support/files.ts';
import { hasMinio, useMinio } from '../support/minio.ts';

const store = createStore();
const SQL = 'SELECT count(*) AS n, sum(amount) AS total FROM sales';
const eventually = (check) => vi.waitFor(check, { timeout: 50_000, interval: 100 });

function watch(folder, flags = [], env = {}) {
  const args = ['watch', '--sql', SQL, '--table', `sales=${folder}/in/`, '-o', `${folder}/out.csv`, ...flags];
  const child = spawn(process.execPath, [CLI, ...args], { env: { ...process.env, ...env } });
  let log = '';
  child.stderr.on('data', (text) => (log += text));
  onTestFinished(() => child.kill('SIGKILL'));
  return {
    child,
    runs: () => log.split('Waiting for changes').length - 1,
    says: (text) => eventually(() => expect(log).toContain(text)),
    gives: (row) =>
      eventually(async () =>
        expect((await store.get(`${folder}/out.csv`))?.body.toString(), log).toBe(`n,total\n${row}\n`),
      ),
  };
}

async function followsABurst(folder) {
  await store.write(`${folder}/in/first.csv`, 'amount\n7\n');
  const watcher = watch(folder);
  await watcher.gives('1,7');
  const paths = Array.from({ length: 200 }, (_, n) => `${folder}/in/é ${n % 7}/a+b 100% ${n}.csv`);
  await Promise.all(paths.map((path, n) => store.write(path, `amount\n${n + 1}\n`)));
  await watcher.gives('201,20107');
  await store.delete([...paths, `${folder}/in/first.csv`]);
  await watcher.gives('0,');
  expect(watcher.runs()).toBeLessThan(20);
  watcher.child.kill('SIGINT');
  expect(await once(watcher.child, 'exit')).toEqual([0, null]);
}

describe('on a folder', () => {
  test('200 files in a burst, and then their deletion, each end in the right output', () =>
    followsABurst(folderWith()));

  test('it outlives a missing folder, bad data and the replacement of the folder', async () => {
    const folder = folderWith({ 'next/a.csv': 'amount\n1\n2\n' });
    const watcher = watch(folder, ['--set', 'tables.sales.types={amount: INTEGER}']);
    await watcher.says('nothing matches');
    await store.write(`${folder}/in/a.csv`, 'amount\nn/a\n');
    await watcher.says('"n/a"');
    await store.write(`${folder}/in/a.csv`, 'amount\n5\n');
    await watcher.gives('1,5');
    rmSync(`${folder}/in`, { recursive: true });
    cpSync(`${folder}/next`, `${folder}/in`, { recursive: true });
    await watcher.gives('2,3');
    renameSync(`${folder}/in`, `${folder}/old`);
    renameSync(`${folder}/next`, `${folder}/in`);
    await store.write(`${folder}/in/b.csv`, 'amount\n4\n');
    await watcher.gives('3,7');
    await store.write(`${folder}/in/c.csv`, 'amount\n1\n');
    await watcher.gives('4,8');
  });

  test.each([
    [['--sql', 'SELEC 1'], /syntax/i],
    [['--sql', SQL, '--report', 'in/receipt.json'], /would be read as part of the table sales/],
    [['--sql', SQL, '--work', 'in/work'], /Put --work outside/],
  ])('%j is refused at once', async (flags, message) => {
    const result = await fanjoin(['watch', '--table', 'sales=in/', ...flags], { cwd: folderWith() });
    expect(result).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
  });

  test('with a marker it runs when that arrives', async () => {
    const folder = folderWith({ 'in/a.csv': 'amount\n1\n' });
    const watcher = watch(folder, ['--wait-for', '_SUCCESS']);
    await watcher.gives('1,1');
    await store.write(`${folder}/in/b.csv`, 'amount\n2\n');
    await store.write(`${folder}/in/_SUCCESS`, '');
    await watcher.gives('2,3');
  });

  test('a change to another table does not make it read a table that is half uploaded', async () => {
    const folder = folderWith({ 'in/a.csv': 'amount\n1\n', 'in/_SUCCESS': '', 'other.csv': 'x\n1\n' });
    const watcher = watch(folder, ['--table', `other=${folder}/other.csv`, '--wait-for', 'sales=_SUCCESS']);
    await watcher.gives('1,1');
    await store.write(`${folder}/in/b.csv`, 'amount\n2\n');
    await store.write(`${folder}/other.csv`, 'x\n2\n');
    await watcher.says('Table sales is waiting for _SUCCESS');
    await watcher.gives('1,1');
    await store.write(`${folder}/in/c.csv`, 'amount\n4\n');
    await store.write(`${folder}/in/_SUCCESS`, '');
    await watcher.gives('3,7');
  });
});

describe.runIf(hasMinio)('on MinIO', () => {
  const minio = useMinio();

  test('200 uploads in a burst, and then their deletion, each end in the right output', async () =>
    followsABurst(await minio.folderWith()));

  test('an upload while the connection is down is not missed', async () => {
    const sockets = [];
    const relay = createServer((client) => {
      const server = connect(new URL(minio.endpoint).port, '127.0.0.1');
      for (const socket of [client, server]) sockets.push(socket.on('error', () => {}));
      client.pipe(server).pipe(client);
    });
    await once(relay.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void relay.close());
    const folder = await minio.folderWith({ 'in/a.csv': 'amount\n1\n' });
    const watcher = watch(folder, [], { AWS_ENDPOINT_URL: `http://127.0.0.1:${relay.address().port}` });
    await watcher.says('Waiting for changes');
    for (const socket of sockets) socket.destroy();
    await store.write(`${folder}/in/b.csv`, 'amount\n2\n');
    await watcher.gives('2,3');
  });

  test('a bucket that does not exist is refused', async () => {
    const result = await fanjoin(['watch', '--sql', SQL, '--table', 'sales=s3://missing/in/']);
    expect(result).toMatchObject({ status: 2, stderr: expect.stringContaining('Cannot watch s3://missing/in/') });
  });
});
