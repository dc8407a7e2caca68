import { existsSync, mkdirSync, readFileSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { compactTable } from '../../engine/sinks/iceberg/compact.ts';
import { GB } from '../../engine/units.ts';
import { folderWith } from '../support/files.ts';
import { filesIn, metadataFile, metadataOf, newTable, read, readyToWrite, write } from './support.ts';

const rows = (values) => `FROM (VALUES ${values}) v(id, part)`;
const APPEND = { mode: 'append' };
const UPSERT = { mode: 'upsert', key: ['id'] };

async function tableOf(values) {
  const table = newTable();
  await write(table, rows(values), { partitionBy: ['part'] });
  return table;
}

const compact = (table, keepMs) => compactTable(table, { keepMs, threads: 1, memoryBytes: GB });

describe('with a commit between the start of a run and its own', () => {
  test('an append is added to the newer version, once however often Publish is repeated', async () => {
    const table = newTable();
    const publish = await readyToWrite(table, rows('(1, 1)'), APPEND);
    await write(table, 'SELECT 2 AS id, 1 AS part, 9 AS more', APPEND);

    await publish();
    await publish();

    expect(await read(table)).toEqual(['1,1,', '2,1,9']);
  });

  test('an overwrite that read its own table conflicts, and leaves no file', async () => {
    const table = await tableOf('(1, 1)');
    const publish = await readyToWrite(table, 'SELECT id + 10 AS id, part FROM t', {}, { tables: { t: table } });
    await write(table, rows('(2, 1)'), APPEND);

    await expect(publish()).rejects.toThrow('another writer has committed since this run read it');
    expect(await read(table)).toEqual(['1,1', '2,1']);
    expect(filesIn(table, 'data')).toHaveLength(2);
  });

  test('an upsert conflicts only if the other may have touched its keys or its files', async () => {
    const table = await tableOf('(1, 1), (2, 1), (9, 2)');
    const [apart, sameFile, sameKey] = [
      await readyToWrite(table, rows('(9, 3)'), UPSERT),
      await readyToWrite(table, rows('(2, 3)'), UPSERT),
      await readyToWrite(table, rows('(0, 3)'), UPSERT),
    ];
    await write(table, rows('(0, 4), (1, 4)'), UPSERT);

    await apart();
    await expect(sameFile()).rejects.toThrow('has a conflict');
    await expect(sameKey()).rejects.toThrow('has a conflict');
    expect(await read(table)).toEqual(['0,4', '1,4', '2,1', '9,3']);
  });

  test('with no mode, a run is not superseded by one for another day', async () => {
    const table = newTable();
    const day = (part) => [table, 'SELECT 1 AS id, $part AS part', { partitionBy: ['part'] }, { params: { part } }];
    const publish = await readyToWrite(...day(14));
    await write(...day(15));

    await expect(publish()).rejects.toThrow('output.mode');
  });

  test('an earlier overwrite leaves alone what a later one has replaced or emptied', async () => {
    const table = await tableOf('(1, 1)');
    const publish = await readyToWrite(table, rows('(2, 1), (2, 2), (2, 3)'));
    await write(table, rows('(3, 1)'), { mode: 'overwrite-partitions' });
    await write(table, `${rows('(3, 2)')} LIMIT 0`, { mode: 'overwrite', where: 'part = 2' });

    await publish();

    expect(await read(table)).toEqual(['2,3', '3,1']);
  });

  test('an overwrite of an empty day holds against an earlier run, although another day has overtaken it', async () => {
    const table = await tableOf('(1, 0)');
    const day = (part) => ({ mode: 'overwrite', where: `part = ${part}` });
    const oldest = await readyToWrite(table, rows('(2, 1)'), day(1));
    const emptying = await readyToWrite(table, `${rows('(3, 1)')} LIMIT 0`, day(1));
    await write(table, rows('(4, 2)'), day(2));

    expect([(await emptying()).status, (await oldest()).status]).toEqual(['succeeded', 'superseded']);
    expect(await read(table)).toEqual(['1,0', '4,2']);
  });
});

describe('compact', () => {
  const DAY_MS = 86_400_000;

  test('merges the files of each partition, and by default keeps what a reader of the last week may want', async () => {
    const table = await tableOf('(1, 1), (2, 2)');
    await write(table, rows('(3, 1)'), APPEND);
    await write(table, rows('(4, 1)'), APPEND);
    const aged = (time) => `-ms":${Number(time) - 8 * DAY_MS}`;
    writeFileSync(
      metadataFile(table),
      readFileSync(metadataFile(table), 'utf8').replace(/-ms":(\d+)/g, (_, ms) => aged(ms)),
    );

    expect(await compact(table)).toMatchObject({ merged: 3, written: 1, expiry: { snapshots: 2 } });

    expect(await read(table, 'SELECT part, sum(id), count(DISTINCT filename) FROM t GROUP BY part')).toEqual([
      '1,8,1',
      '2,2,1',
    ]);
    expect(await read({ ...table, version: 3 }, 'SELECT count(DISTINCT filename) FROM t')).toEqual(['4']);
    expect(await compact(table, 0)).toMatchObject({ merged: 0, expiry: { snapshots: 1 } });
    expect(filesIn(table, 'data')).toHaveLength(2);
    expect(metadataOf(table).snapshots).toHaveLength(1);
  });

  test("deletes no file of others', none outside the folder, and none that a writer may still commit", async () => {
    const table = await tableOf('(1, 1)');
    const [outside] = [folderWith()];
    const [prefix] = filesIn(table, 'data')[0].split('-');
    const file = (folder, name, days) => {
      const time = new Date(Date.now() - days * DAY_MS);
      writeFileSync(join(folder, name), 'x');
      utimesSync(join(folder, name), time, time);
      return join(folder, name);
    };
    const data = join(table.path, 'data');
    mkdirSync(join(outside, 'linked'));
    symlinkSync(join(outside, 'linked'), join(data, 'linked'));
    const kept = [
      file(data, `${prefix}-running.parquet`, 1),
      file(data, 'theirs.parquet', 99),
      file(join(outside, 'linked'), `${prefix}-far.parquet`, 99),
    ];
    const abandoned = file(data, `${prefix}-abandoned.parquet`, 8);

    await compact(table, 0);

    expect([...kept, abandoned].map((path) => existsSync(path))).toEqual([true, true, true, false]);
  });
});
