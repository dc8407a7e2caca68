import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import fc from 'fast-check';
import pMap from 'p-map';
import { describe, expect, test } from 'vitest';
import { createStore, MissingObject } from '../../engine/store/index.ts';
import { MB } from '../../engine/units.ts';
import { folderWith } from '../support/files.ts';
import { hasMinio, useMinio } from '../support/minio.ts';
import { listed } from '../support/stores.ts';

const minio = useMinio();
const places = [['a folder', folderWith], ...(hasMinio ? [['S3', minio.folderWith]] : [])];

describe.each(places)('the store on %s', (_, newFolder) => {
  const store = createStore();
  const text = async (path, options) => String(await buffer(store.read(path, options)));

  test('gives back what was written, under any name', async () => {
    const folder = await newFolder();
    const names = ['plain', 'a b+c%20&=?#.csv', 'é/日本/x', "q'<>[1]*", 'tab\there', '.hidden', 'empty'];
    for (const name of names) await store.write(`${folder}/${name}`, name === 'empty' ? '' : name);
    expect(await listed(folder)).toEqual(names.toSorted());
    for await (const object of store.list(`${folder}/`)) {
      const content = object.path.slice(folder.length + 1).replace('empty', '');
      expect(await store.head(object.path)).toMatchObject({
        bytes: Buffer.byteLength(content),
        version: object.version,
      });
      expect(await store.get(object.path)).toEqual({ body: Buffer.from(content), version: object.version });
      expect(await text(object.path, { version: object.version })).toBe(content);
      await store.write(`${object.path}-copy`, { concat: [object.path] });
      expect(await text(`${object.path}-copy`)).toBe(content);
    }
  });

  test('tells missing objects and folders from objects', async () => {
    const folder = await newFolder({ 'in/a': 'a', 'in/sub/b': 'b', 'input/c': 'c' });
    expect(await listed(`${folder}/in`)).toEqual(['a', 'sub/b']);
    expect(await listed(`${folder}/none`)).toEqual([]);
    expect((await store.children(`${folder}/in`)).sort()).toEqual(['a', 'sub/']);
    for (const name of ['none', 'in', 'in/a/below']) {
      const path = `${folder}/${name}`;
      expect(await store.head(path)).toBeUndefined();
      expect(await store.get(path)).toBeUndefined();
      await expect(text(path)).rejects.toEqual(new MissingObject(path));
      await expect(store.write(`${folder}/copy`, { concat: [path] })).rejects.toEqual(new MissingObject(path));
    }
    expect(await store.head(`${folder}/copy`)).toBeUndefined();
  });

  test('reads any range, clamped to the object', async () => {
    const content = 'abcdefghij';
    const folder = await newFolder({ a: content });
    const property = fc.asyncProperty(fc.nat(13), fc.nat(13), async (start, end) => {
      expect(await text(`${folder}/a`, { range: { start, end } })).toBe(content.slice(start, end));
    });
    await fc.assert(property, { seed: 1, numRuns: 60 });
  });

  test('refuses to read another version, however the object changed', async () => {
    const path = `${await newFolder({ a: 'first' })}/a`;
    const { version } = await store.head(path);
    for (const change of [() => store.write(path, 'other'), () => store.write(path, ''), () => store.delete([path])]) {
      await change();
      await expect(text(path, { version, range: { start: 2, end: 4 } })).rejects.toMatchObject({ kind: 'changed' });
    }
  });

  test('never mixes two versions in one read', async () => {
    const path = `${await newFolder({ a: Buffer.alloc(5 * MB, 'a') })}/a`;
    const chunks = store.read(path, { version: (await store.head(path)).version })[Symbol.asyncIterator]();
    await chunks.next();
    await store.write(path, Buffer.alloc(5 * MB, 'b'));
    await expect(chunks.next()).rejects.toMatchObject({ kind: 'changed' });
  });

  test('writes on a condition, and keeps a stamp', async () => {
    const path = `${await newFolder()}/a`;
    expect(await store.write(path, 'one', { ifVersion: null, stamp: 1_800_000_000_123 })).toBe(true);
    expect(await store.write(path, 'two', { ifVersion: null })).toBe(false);
    const { version, stamp } = await store.head(path);
    expect(stamp).toBe(1_800_000_000_123);
    expect(await store.write(path, 'three', { ifVersion: version })).toBe(true);
    expect(await store.write(path, 'four', { ifVersion: version })).toBe(false);
    expect(await text(path)).toBe('three');
    expect((await store.head(path)).stamp).toBe(0);
  });

  test('loses no update among racing processes', async () => {
    const path = `${await newFolder()}/counter`;
    const program = `
      const store = (await import('./engine/store/index.ts')).createStore();
      for (let added = 0; added < 15; ) {
        const now = await store.get(process.argv[1]);
        const next = String(Number(now?.body ?? 0) + 1);
        if (await store.write(process.argv[1], next, { ifVersion: now?.version ?? null })) added++;
      }`;
    const args = ['--import', 'tsx', '--input-type=module', '--eval', program, path];
    const errors = await Promise.all(
      [1, 2, 3].map(() => new Promise((done) => execFile(process.execPath, args, done))),
    );
    expect(errors).toEqual([null, null, null]);
    expect(await text(path)).toBe('45');
  });

  test.each(places)('joins large and small pieces from %s', async (_, newSource) => {
    const contents = [3, 12 * MB, 0, 2 * MB, 4 * MB, 7 * MB + 1, 5].map((bytes) => randomBytes(bytes));
    const source = await newSource({ ...contents });
    const concat = [Buffer.from('head'), ...contents.map((_, index) => `${source}/${index}`)];
    const path = `${await newFolder()}/joined`;
    expect(await store.write(path, { concat }, { ifVersion: null, stamp: 1_800_000_000_000 })).toBe(true);
    expect(await store.write(path, { concat }, { ifVersion: null })).toBe(false);
    const expected = Buffer.concat([Buffer.from('head'), ...contents]);
    expect((await buffer(store.read(path))).equals(expected)).toBe(true);
    const range = { start: 7, end: 19 * MB };
    expect((await buffer(store.read(path, { range }))).equals(expected.subarray(7, 19 * MB))).toBe(true);
    expect((await store.head(path)).stamp).toBe(1_800_000_000_000);
  });

  test('lists and deletes past 1,000 objects, and counts as S3 bills', async () => {
    const folder = await newFolder();
    const paths = Array.from({ length: 1010 }, (_, index) => `${folder}/${index}`);
    const counted = createStore();
    await pMap(paths, (path) => counted.write(path, 'xy'), { concurrency: 8 });
    await counted.get(paths[0]);
    expect(await listed(folder, counted)).toHaveLength(1010);
    await counted.delete([...paths.slice(1), `${folder}/missing`]);
    expect(counted.usage).toEqual({ put: 1010, get: 1, list: 2, bytesRead: 2 });
    expect(await listed(folder)).toEqual(['0']);
  });
});
