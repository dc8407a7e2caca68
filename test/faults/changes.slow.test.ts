import { run } from 'fanjoin';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { createStore } from '../../engine/store/index.ts';
import { contentsOf } from '../sinks/support.ts';
import { folderWith } from '../support/files.ts';
import { hasMinio, useMinio } from '../support/minio.ts';
import { asCsv, csvOf, dice, expectedRows, publishedRows, QUERIES, rowsFor, sorted, tablesIn } from './shop.ts';

const store = createStore();
const minio = useMinio();
const places = [['a folder', folderWith], ...(hasMinio ? [['S3', minio.folderWith]] : [])];

/** Two tables, kept both as rows and as files. */
async function shop(newFolder, chance, salesFiles = ['m']) {
  const files = { 'users/m.csv': rowsFor('users', 10, chance) };
  for (const name of salesFiles) files[`sales/${name}.csv`] = rowsFor('sales', 24, chance);
  const folder = await newFolder(asCsv(files));
  const put = async (name, rows) => {
    if (rows) files[name] = rows;
    else delete files[name];
    await (rows
      ? store.write(`${folder}/${name}`, csvOf(name.split('/')[0], rows))
      : store.delete([`${folder}/${name}`]));
  };
  return { files, folder, put, tables: tablesIn(folder), work: `${folder}/work` };
}

describe.each(places)('on %s', (_, newFolder) => {
  test('an input that changes before any one task gives the old answer or an error, never a mixture', async () => {
    const chance = dice(2);
    const { files, folder, put, tables, work } = await shop(newFolder, chance);
    const output = `${folder}/out.jsonl`;
    const job = {
      sql: QUERIES[1],
      tables,
      output,
      strategy: 'shuffle',
      splitSize: '100B',
      partitions: 1,
      concurrency: 1,
    };
    const { receipt } = await run(job, { work });
    // Once a task is refused the later ones do not start, so the count comes from a clean run.
    const taskCount = receipt.stages.reduce((total, { tasks }) => total + tasks, 0);
    const endings = new Set();
    for (let changeAt = 0; changeAt < taskCount; changeAt++) {
      const [published, listed] = [await publishedRows(output), await expectedRows(job.sql, files)];
      let tasks = 0;
      const invoke = async ({ handler }, proceed) => {
        // The same size, so that every split still parses.
        const edited = files['sales/m.csv'].map(([user, , amount]) => [user, `p${chance.below(5)}`, amount]);
        if (handler === 'task' && tasks++ === changeAt) await put('sales/m.csv', edited);
        return proceed();
      };
      const error = await run(job, { work, cache: false, invoke }).then(
        () => undefined,
        (thrown) => thrown,
      );
      if (error) expect(error).toMatchObject({ kind: 'changed', message: expect.stringContaining('sales/m.csv') });
      expect(await publishedRows(output)).toEqual(error ? published : listed);
      endings.add(error ? 'refused' : 'old');
      await run(job, { work });
      expect(await publishedRows(output)).toEqual(await expectedRows(job.sql, files));
    }
    expect([...endings].sort()).toEqual(['old', 'refused']);
  });

  test.each(['out.jsonl', 'out'])('of two racing runs the newer is left in %s', async (name) => {
    const chance = dice(3);
    const { files, folder, put, tables, work } = await shop(newFolder, chance);
    const job = { sql: QUERIES[1], tables, output: { path: `${folder}/${name}`, format: 'jsonl' }, partitions: 2 };
    const overtaken = async ({ handler }, proceed) => {
      if (handler === 'publish') {
        await put('sales/new.csv', rowsFor('sales', 5, chance));
        expect((await run(job, { work })).receipt.status).toBe('succeeded');
      }
      return proceed();
    };
    expect((await run(job, { work, invoke: overtaken })).receipt.status).toBe('superseded');
    expect(await publishedRows(job.output.path)).toEqual(await expectedRows(job.sql, files));
    if (name !== 'out') return;
    const { found, wanted } = await contentsOf(job.output.path);
    expect(found).toEqual(wanted);
  });

  test('a run that was stopped is resumed', async () => {
    const { files, tables, work } = await shop(newFolder, dice(4));
    const job = { sql: QUERIES[0], tables, strategy: 'shuffle', concurrency: 1 };
    const stop = new AbortController();
    let done = 0;
    const invoke = ({ handler }, proceed) =>
      proceed().finally(() => handler === 'task' && ++done === 2 && stop.abort());
    await expect(run(job, { work, invoke, signal: stop.signal })).rejects.toThrow('stopped');
    const result = await run(job, { work });
    expect(sorted(await result.rows())).toEqual(await expectedRows(job.sql, files));
    expect(result.receipt.stages.reduce((total, { reused }) => total + reused, 0)).toBe(2);
  });
});

test('after files are added, edited and deleted, a cached run equals a fresh one and redoes only their splits', async () => {
  const SPLIT_BYTES = 150;
  const change = fc.record({
    table: fc.constantFrom('sales', 'sales', 'sales', 'users'),
    name: fc.constantFrom('a', 'c', 'k', 'n', 'x', 'z', 'sub/b'),
    rows: fc.option(fc.integer({ min: 1, max: 30 }), { freq: 3 }),
  });
  const settings = fc.record({ sql: fc.constantFrom(...QUERIES), strategy: fc.constantFrom('shuffle', 'broadcast') });
  const changes = fc.array(change, { minLength: 2, maxLength: 4 });
  const property = fc.asyncProperty(fc.nat(), settings, changes, async (seed, chosen, steps) => {
    const chance = dice(seed);
    const { files, put, tables, work } = await shop(folderWith, chance, ['c', 'm', 'n', 'x']);
    const job = { ...chosen, tables, splitSize: `${SPLIT_BYTES}B`, partitions: 2 };
    await run(job, { work });
    for (const { table, name, rows } of steps) {
      await put(`${table}/${name}.csv`, rows && rowsFor(table, rows, chance));
      const cached = await run(job, { work });
      const fresh = await run(job, { work: folderWith(), cache: false });
      const expected = await expectedRows(job.sql, files);
      expect(sorted(await cached.rows())).toEqual(expected);
      expect(sorted(await fresh.rows())).toEqual(expected);

      // Small files share a mapper, so a change may also redo the pack that the file joins and the one that it leaves.
      const splits = Math.ceil(csvOf(table, files[`${table}/${name}.csv`] ?? []).length / SPLIT_BYTES);
      for (const { kind, reads, tasks, reused } of cached.receipt.stages) {
        const isCopied = chosen.strategy === 'broadcast' && table === 'users';
        if (kind === 'map' && !isCopied)
          expect(tasks - reused).toBeLessThanOrEqual(reads.includes(table) ? splits + 2 : 0);
      }
    }
    for (const { tasks, reused } of (await run(job, { work })).receipt.stages) expect(reused).toBe(tasks);
  });
  await fc.assert(property, { seed: 5, numRuns: Number(process.env.FANJOIN_CHANGE_RUNS ?? 10) });
}, 3_600_000);
