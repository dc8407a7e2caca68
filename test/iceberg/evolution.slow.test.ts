import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { describe, expect, test, vi } from 'vitest';
import { CLI, fanjoin } from '../support/command.ts';
import { folderWith } from '../support/files.ts';
import { hasMinio, useMinio } from '../support/minio.ts';
import { hasPython } from '../support/python.ts';
import { hasMoto, startGlue } from './servers.ts';
import { newTable, read, usePyiceberg, write } from './support.ts';

describe.runIf(hasPython && hasMinio && hasMoto)('a table that pyiceberg made and changed', () => {
  const minio = useMinio();
  const ask = usePyiceberg();

  test('is read by field id, written to, and compacted', async ({ onTestFinished }) => {
    const { proxy, stop } = await startGlue();
    onTestFinished(() => [stop(), vi.unstubAllEnvs()]);
    vi.stubEnv('AWS_ENDPOINT_URL_GLUE', proxy.endpoint);
    const table = { catalog: 'glue', table: 'shop.t' };
    const where = {
      catalog: { type: 'glue', 'glue.endpoint': proxy.endpoint, 'glue.region': 'us-east-1' },
      table: 'shop.t',
    };
    await ask(
      `from pyiceberg.types import LongType, StringType
catalog().create_namespace("shop", {"location": "${await minio.folderWith()}"})
pair = pa.struct([("a", pa.int32()), ("b", pa.string())])
schema = pa.schema([pa.field("id", pa.int32(), nullable=False), ("gone", pa.string()), ("items", pa.list_(pair)), ("named", pa.map_(pa.string(), pair))])
rows = [{"id": 1, "gone": "old", "items": [{"a": 2, "b": "x"}, None], "named": [("k", {"a": 3, "b": "y"})]}, {"id": 2}]
catalog().create_table("shop.t", schema).append(pa.Table.from_pylist(rows, schema))
table().update_schema().delete_column("gone").rename_column(("items", "element", "a"), "c").commit()
table().update_schema().rename_column(("items", "element", "b"), "a").rename_column(("named", "value", "b"), "z").commit()
table().update_schema().add_column("gone", StringType()).update_column("id", LongType()).commit()
table().update_spec().add_identity("gone").commit()`,
      where,
    );
    const sql = "SELECT id, gone, items[1].a, items[1].c, items[2] IS NULL, named['k'].z FROM t";
    expect(await read(table, sql)).toEqual(['1,,x,2,true,y', '2,,,,true,']);

    await expect(write(table, 'SELECT NULL::BIGINT AS id', { mode: 'append' })).rejects.toThrow('requires a value');
    const replace = () => write(table, "SELECT 3 AS id, 'new' AS gone", { mode: 'overwrite-partitions' });
    await expect(replace()).rejects.toThrow('Run fanjoin compact');
    const compacted = await fanjoin(['compact', '--catalog', 'glue', '--table', 'shop.t', '--keep', '0']);
    expect(compacted.stdout, compacted.stderr).toMatch(
      /^Merged 1 file into 1\.\nExpired 1 snapshot, and deleted 3 files/,
    );
    await replace();

    // pyiceberg reads and writes a NULL list of structs as an empty one, so only a row that has items is compared whole.
    const theirs = await ask(
      'result = sorted(table().scan().to_arrow().to_pylist(), key=lambda row: row["id"])',
      where,
    );
    expect(theirs).toMatchObject([
      { id: 1, gone: null, items: [{ c: 2, a: 'x' }, null], named: [['k', { a: 3, z: 'y' }]] },
      { id: 2, gone: null },
      { id: 3, gone: 'new' },
    ]);
    expect(await read(table, 'SELECT id FROM t WHERE items IS NULL AND named IS NULL')).toEqual(['3']);
  });
});

test('watch runs a job again after a commit', async ({ onTestFinished }) => {
  const table = newTable();
  await write(table, 'SELECT 1 AS n');
  const args = [
    'watch',
    '--sql',
    'SELECT sum(n) AS total FROM t',
    '--table',
    `t=${table.path}`,
    '--work',
    folderWith(),
  ];
  const watcher = spawn(process.execPath, [CLI, ...args]);
  onTestFinished(() => watcher.kill() && once(watcher, 'exit'));
  let printed = '';
  watcher.stdout.on('data', (text) => (printed += text));
  await vi.waitFor(() => expect(printed).toContain('total\n1\n'), 60_000);

  await write(table, 'SELECT 2 AS n', { mode: 'append' });

  await vi.waitFor(() => expect(printed).toContain('total\n3\n'), 60_000);
});
