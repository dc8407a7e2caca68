import {
  chmodSync,
  lstatSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { createStore } from '../../engine/store/index.ts';
import { folderWith } from '../support/files.ts';
import { listed } from '../support/stores.ts';

const store = createStore();

test('links are followed, and loops are not', async () => {
  const folder = folderWith({ 'in/a': 'a', 'elsewhere/b': 'b', c: 'c' });
  const links = {
    'in/more': '../elsewhere',
    'in/c': '../c',
    'in/up': '..',
    'elsewhere/back': '../in',
    'in/self': 'self',
  };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, `${folder}/${name}`);
  expect(await listed(`${folder}/in`)).toEqual(['a', 'c', 'more/b']);
});

test('an edit that keeps size and modification time is a new version', async () => {
  const path = `${folderWith({ a: 'old' })}/a`;
  utimesSync(path, 1000, 1000);
  const before = await store.head(path);
  await sleep(20);
  writeFileSync(path, 'new');
  utimesSync(path, 1000, 1000);
  expect((await store.head(path)).version).not.toBe(before.version);
});

test('a replaced file keeps its permissions and the link to it', async () => {
  const folder = folderWith({ real: 'old', source: 'new' });
  chmodSync(`${folder}/real`, 0o600);
  symlinkSync('real', `${folder}/link`);
  await store.write(`${folder}/link`, { concat: [`${folder}/source`] });
  expect(readFileSync(`${folder}/real`, 'utf8')).toBe('new');
  expect(statSync(`${folder}/real`).mode & 0o777).toBe(0o600);
  expect(lstatSync(`${folder}/link`).isSymbolicLink()).toBe(true);
});

test('a failed write says why, and leaves the old content and no other file', async () => {
  const folder = folderWith({ a: 'old' });
  await expect(store.write(`${folder}/a`, { concat: [Buffer.from('x'), `${folder}/none`] })).rejects.toThrow(
    'not exist',
  );
  await expect(store.write(`${folder}/a/b`, 'x')).rejects.toThrow('one of the folders in its path is a file');
  expect(readdirSync(folder)).toEqual(['a']);
  expect(readFileSync(`${folder}/a`, 'utf8')).toBe('old');
});
