import { readdirSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { run } from 'fanjoin';
import fc from 'fast-check';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { createStore } from '../../engine/store/index.ts';
import { folderWith } from '../support/files.ts';
import { hasMinio, useMinio } from '../support/minio.ts';
import { contentsOf, intercepted, resultOf, staged, textOf, write } from './support.ts';

const minio = useMinio();
const store = createStore();
const tasks = (name) => [1, 2].map((n) => `SELECT '${name}${n}' AS v, '${name}' AS k`);
const text = (name, path) =>
  path.endsWith('.csv') ? `v,k\n${name}1,${name}\n${name}2,${name}\n` : `v\n${name}1\nv\n${name}2\n`;
const outputAt = (path) => (path.endsWith('.csv') ? { path } : { path, format: 'csv', partitionBy: ['k'] });
/** A read leaves the output as it was, so a crash or a look there would show nothing new. */
const CHANGES = ['write', 'delete'];
afterEach(() => vi.restoreAllMocks());

async function expectSettled(path, name) {
  expect(await resultOf(path)).toBe(text(name, path));
  if (path.endsWith('.csv')) return;
  const { found, wanted } = await contentsOf(path);
  expect(found).toEqual(wanted);
  if (!path.startsWith('s3:')) expect(readdirSync(path).sort()).toEqual(['_SUCCESS', '_manifest.json', `k=${name}`]);
}

const places = [['a folder', folderWith], ...(hasMinio ? [['S3', minio.folderWith]] : [])];

describe.each(places)('publishing to %s', (_, newFolder) => {
  const stage = async (path, name) => staged(outputAt(path), tasks(name), await newFolder());

  describe.each(['out', 'out.csv'])('%s', (output) => {
    test.each(['a repeat', 'the next run'])('is finished by %s after a crash around any change', async (heir) => {
      for (let crashAt = 0, crashed = true; crashed; crashAt++) {
        const path = `${await newFolder()}/${output}`;
        await (await stage(path, 'old'))();
        const finish = await stage(path, 'new');
        let steps = 0;
        const step = () => (steps++ >= crashAt ? Promise.reject(new Error('crash')) : undefined);
        const crashing = intercepted(async (call, method) => {
          if (!CHANGES.includes(method)) return call();
          await step();
          return call().finally(step);
        });
        crashed = await finish(crashing).then(
          () => false,
          ({ message }) => expect(message).toBe('crash') ?? true,
        );
        expect([text('old', path), text('new', path)]).toContain(await resultOf(path));
        if (await store.head(`${path}/_SUCCESS`)) {
          const { found, wanted } = await contentsOf(path);
          expect(found).toEqual(wanted);
        }
        expect(await (heir === 'a repeat' ? finish : await stage(path, 'next'))()).toBe('committed');
        await expectSettled(path, heir === 'a repeat' ? 'new' : 'next');
      }
    });

    test('holds the newest of racing runs, however their calls interleave', async () => {
      const turns = fc.infiniteStream(fc.nat(20));
      const property = fc.asyncProperty(turns, async (delays) => {
        const path = `${await newFolder()}/${output}`;
        await (await stage(path, 'a'))();
        const runs = [await stage(path, 'b'), await stage(path, 'c'), await stage(path, 'd')];
        // One call at a time, each late by a random number of turns, with a reader looking in between.
        let queue = Promise.resolve();
        let latest = 'a';
        const inTurn = (call) => {
          const result = queue.then(call);
          queue = result.catch(() => {});
          return result;
        };
        const racing = intercepted(async (call, method) => {
          for (let turn = delays.next().value; turn > 12; turn--) await inTurn(() => {});
          return inTurn(async () => {
            const result = await call();
            if (!CHANGES.includes(method)) return result;
            const seen = await resultOf(path);
            const name = ['a', 'b', 'c', 'd'].find((each) => text(each, path) === seen);
            expect(name >= latest, seen).toBe(true);
            latest = name;
            return result;
          });
        });
        const results = await Promise.all([...runs, runs[1]].map((finish) => finish(racing)));
        expect(results[2]).toBe('committed');
        await expectSettled(path, 'd');
      });
      await fc.assert(property, { seed: 4, numRuns: newFolder === folderWith ? 40 : 4 });
    });

    test('turns away an older run, and not a later one whose clock is behind', async () => {
      const path = `${await newFolder()}/${output}`;
      const [older, newer] = [await stage(path, 'older'), await stage(path, 'newer')];
      expect([await newer(), await older()]).toEqual(['committed', 'superseded']);
      await expectSettled(path, 'newer');
      vi.spyOn(Date, 'now').mockReturnValueOnce(0).mockReturnValueOnce(0);
      expect(await (await stage(path, 'behind'))()).toBe('committed');
      await expectSettled(path, 'behind');
    });

    test('stays as it was when a part has gone from the work area', async () => {
      const path = `${await newFolder()}/${output}`;
      await (await stage(path, 'old'))();
      const finish = await stage(path, 'new');
      await store.delete([finish.parts[1].path]);
      await expect(finish()).rejects.toThrow('does not exist');
      await expectSettled(path, 'old');
    });
  });

  test.each(['out', 'out.json'])('goes on where it stopped: %s', async (output) => {
    const path = `${await newFolder()}/${output}`;
    const queries = Array.from({ length: 120 }, (_, n) => `SELECT ${n} AS n`);
    const finish = await staged({ path, format: 'json' }, queries, await newFolder());
    const timingOut = (to, body, options) =>
      'ifVersion' in (options ?? {}) ? Promise.reject(new Error('timeout')) : store.write(to, body, options);
    await expect(finish({ ...store, write: timingOut })).rejects.toThrow('timeout');
    const repeat = createStore();
    await finish(repeat);
    expect(repeat.usage.put).toBe(output === 'out' ? 2 : 1);
    const numbers = (await (output === 'out' ? resultOf : textOf)(path)).match(/\d+/g);
    expect(numbers.map(Number)).toEqual(queries.map((_, n) => n));
  });

  test('deletes only its own files, even where outputs are nested', async () => {
    const path = await newFolder({ '.gitkeep': '' });
    await (await stage(path, 'old'))();
    await store.write(`${path}/k=old/part-00000.csv`, 'mine');
    await write({ path: `${path}/k=inner/`, format: 'csv' }, 'SELECT 1 AS n');
    await (await stage(path, 'new'))();
    expect(await textOf(`${path}/k=old/part-00000.csv`)).toBe('mine');
    expect(await resultOf(`${path}/k=inner`)).toBe('n\n1\n');
    await expect(write(`${path}/k=new/`, 'SELECT 1')).rejects.toThrow('holds files that are not its own');
  });

  test.each(['notes.txt', '_SUCCESS', '_manifest.json', 'a=1/part-00000.parquet'])(
    'refuses a folder with %s',
    async (name) => {
      const writing = write(await newFolder({ [name]: '{"files": []}' }), 'SELECT 1');
      await expect(writing).rejects.toMatchObject({
        kind: 'job',
        message: expect.stringContaining(`such as ${name}.`),
      });
    },
  );
});

test('a file that somebody else saved has no stamp, whatever its time', async () => {
  const path = `${folderWith()}/out.csv`;
  const finish = await staged({ path }, ['SELECT 1 AS n']);
  writeFileSync(path, 'edited');
  utimesSync(path, 4e9, 4e9);
  expect([await finish(), await textOf(path)]).toEqual(['committed', 'n\n1\n']);
});

test.each([
  [{ path: 'out.txt' }, 'Set output.format'],
  [{ path: 'out.csv.zst', format: 'csv' }, 'does not write .zst'],
  [{ path: 'out.parquet', format: 'csv' }, 'its name says parquet'],
  [{ path: 'out.parquet.gz' }, 'compressed already'],
  [{ path: 'out.csv', partitionBy: ['day'] }, 'partitionBy needs a folder'],
  [{ path: 'out', partitionBy: ['dya'] }, 'Did you mean "day"?'],
  [{ path: 'out', partitionBy: ['day', 'DAY'] }, 'named twice'],
  [{ path: 'out', partitionBy: ['day', 'n'] }, 'leaves none for the files'],
  [{ path: 'folder.csv' }, 'not a plain file'],
  [{ path: 'file/' }, 'a file is there'],
])('%j is refused', async (output, message) => {
  const path = `${folderWith({ 'folder.csv/a': '', file: '' })}/${output.path}`;
  const writing = write({ ...output, path }, 'SELECT 1 AS day, 2 AS n');
  await expect(writing).rejects.toMatchObject({ kind: 'job', message: expect.stringContaining(message) });
});

test.each([
  ['in', 'in/out.csv'],
  ['in', 'in/out/'],
  ['in/a.csv', 'in/a.csv'],
  ['**/*.parquet', 'out/'],
  ['in', 'link/new/out.csv'],
])('a table at %s refuses the output %s', async (table, output) => {
  const folder = folderWith({ 'in/a.csv': 'n\n1\n' });
  symlinkSync('in', `${folder}/link`);
  const running = run({ sql: 'FROM t', tables: { t: `${folder}/${table}` }, output: `${folder}/${output}` });
  await expect(running).rejects.toMatchObject({ exitStatus: 2, message: expect.stringContaining('by table t') });
});

test.runIf(hasMinio).each(['out.csv', 'out/'])('a missing bucket is reported before the run: %s', async (name) => {
  await expect(staged({ path: `s3://none/${name}` }, ['SELECT 1'])).rejects.toThrow('no such bucket');
});
