import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { createStore } from '../../engine/store/index.ts';
import { folderWith } from '../support/files.ts';
import { hasMinio, useMinio } from '../support/minio.ts';
import { contentsOf, intercepted, staged, textOf } from './support.ts';

const minio = useMinio();
const store = createStore();
const DAYS = [1, 2, 3, 4];
const PARTITIONS = { mode: 'overwrite-partitions' };

const plan = fc.record({
  kind: fc.constantFrom('partitions', 'partitions', 'where', 'where', 'all'),
  scope: fc.subarray(DAYS, { minLength: 1 }),
  rows: fc.subarray(DAYS),
  // Equal amounts make partitions unchanged, and a fraction widens the output.
  amount: fc.constantFrom('1', '1', '2', '2.5', '2.25'),
  addsColumn: fc.boolean(),
  killedAt: fc.option(fc.nat(40), { freq: 2 }),
  isRepeated: fc.boolean(),
});

/** The days that a write replaces, and those that it has rows for. */
function effectOf({ kind, scope, rows }) {
  if (kind === 'where') return { replaces: scope, days: rows.filter((day) => scope.includes(day)) };
  return { replaces: kind === 'all' ? DAYS : rows, days: rows };
}

/** What the output holds after these writes, one after the other. */
function model(writes) {
  const amounts = {};
  for (const write of writes) {
    const { replaces, days } = effectOf(write);
    for (const day of replaces) delete amounts[day];
    for (const day of days) amounts[day] = [Number(write.amount), Number(write.amount)];
  }
  return amounts;
}

function stage(write, path, work) {
  const keys = {
    partitions: PARTITIONS,
    where: { mode: 'overwrite', where: `day IN (${write.scope})` },
    all: { mode: 'overwrite' },
  }[write.kind];
  const list = `${write.amount} AS amount${write.addsColumn ? ', true AS added' : ''}`;
  const query = `SELECT unnest([${effectOf(write).days}]::INTEGER[]) AS day, ${list}`;
  return staged({ path, format: 'csv', partitionBy: ['day'], ...keys }, [query, query], work);
}

/** Fails if the manifest names a part that is missing or has other columns. */
async function amountsAt(path) {
  const manifest = await store.get(`${path}/_manifest.json`);
  const { files = [], columns } = JSON.parse(manifest?.body ?? '{}');
  const amounts = {};
  for (const file of files.filter(({ rows }) => rows > 0)) {
    const [header, row] = (await textOf(`${path}/${file.path}`)).split('\n');
    expect(`day,${header}`).toBe(columns.map(({ name }) => name).join());
    const [, day] = /^day=(\d)/.exec(file.path);
    amounts[day] = [...(amounts[day] ?? []), Number.parseFloat(row)];
  }
  return amounts;
}

describe.each([['a folder', folderWith, 40], ...(hasMinio ? [['S3', minio.folderWith, 4]] : [])])(
  'partial writes to %s that interleave and are killed',
  (_, newFolder, numRuns) => {
    test('always leave what the committed ones would, in the order in which they began', async () => {
      const batches = fc.array(fc.array(plan, { minLength: 1, maxLength: 3 }), { minLength: 1, maxLength: 3 });
      const property = fc.asyncProperty(batches, fc.infiniteStream(fc.nat(20)), async (all, delays) => {
        const path = `${await newFolder()}/out`;
        const begun = [];
        const committed = new Set();
        const expected = () => model(begun.filter((write) => committed.has(write)));
        let queue = Promise.resolve();
        const inTurn = (call) => {
          const result = queue.then(call);
          queue = result.catch(() => {});
          return result;
        };
        const publish = async (write, finish, killedAt) => {
          let calls = 0;
          const through = intercepted(async (call, method, [target]) => {
            for (let turn = delays.next().value; turn > 14; turn--) await inTurn(() => {});
            return inTurn(async () => {
              if (calls++ >= (killedAt ?? Infinity)) throw new Error('killed');
              const result = await call();
              if (method === 'write' && target.endsWith('/_manifest.json') && result) committed.add(write);
              if (method === 'write' || method === 'delete') expect(await amountsAt(path)).toEqual(expected());
              return result;
            });
          });
          try {
            await finish(through);
            committed.add(write);
          } catch (error) {
            if (error.message !== 'killed') throw error;
            if (write.isRepeated) await publish(write, finish);
          }
        };

        for (const batch of all) {
          const runs = [];
          for (const write of batch) {
            const own = { ...write };
            begun.push(own);
            runs.push([own, await stage(own, path, await newFolder()), own.killedAt]);
          }
          await Promise.all(runs.map((each) => publish(...each)));
          await queue;
          expect(await amountsAt(path)).toEqual(expected());
        }

        // A later run, for any day, clears up after them all.
        const last = { kind: 'partitions', rows: [1], amount: '3' };
        begun.push(last);
        await publish(last, await later(() => stage(last, path)));
        expect(await amountsAt(path)).toEqual(expected());
        const { found, wanted } = await contentsOf(path);
        expect(found).toEqual(wanted);
      });
      await fc.assert(property, { seed: 16, numRuns, endOnFailure: true });
    });
  },
);

async function later(act) {
  const now = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 60_000);
  return act().finally(() => now.mockRestore());
}
