import { mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { compactTable } from '../../engine/sinks/iceberg/compact.ts';
import { createStore } from '../../engine/store/index.ts';
import { GB } from '../../engine/units.ts';
import { folderWith } from '../support/files.ts';
import { runInProcess } from '../support/in-process.ts';
import { hasMinio, useMinio } from '../support/minio.ts';
import { dataPath, hasData } from '../support/needs.ts';
import { hasPython } from '../support/python.ts';
import { sortedLines } from '../support/rows.ts';
import { read, usePyiceberg, write } from './support.ts';

const ROOT = dataPath('iceberg');
const IMPORTS = 'import pyarrow.parquet as pq\nfrom pathlib import Path\nfrom urllib.parse import unquote';
const BUCKET = 'hyperparam-iceberg';

/** Each table, and the metadata file that is current. */
const BY_PYICEBERG = [
  ['add_columns_with_defaults/default.db/add_columns_with_defaults', '00003'],
  ['column_mapping/warehouse/default.db/my_table', '00001'],
  ['hive_partitioned_table', 'v4'],
  ['name_mapping/warehouse_1/mydb/t1', 'v7'],
  ['null_stats/default/test_nulls', '00003'],
  ['uuid', '00001'],
  [`${BUCKET}/athena/example`, '00001'],
  [`${BUCKET}/spark/bunnies`, 'v5'],
  [`${BUCKET}/spark/rename_column`, 'v3'],
];

describe.runIf(hasData('iceberg') && hasPython && hasMinio)('tables that Spark, Athena, Flink and Java wrote', () => {
  const minio = useMinio();
  // Their paths start with this, and pyiceberg takes them as they are.
  const cwd = folderWith();
  const ask = usePyiceberg({ cwd });
  const at = (table) => ({ path: join(ROOT, table) });

  beforeAll(async () => {
    mkdirSync(join(cwd, 'data'));
    symlinkSync(ROOT, join(cwd, 'data/persistent'));
    await minio.createBucket(BUCKET);
    const store = createStore();
    for await (const { path } of store.list(join(ROOT, BUCKET))) {
      await store.write(`s3:/${path.slice(ROOT.length)}`, { concat: [path] });
    }
  });

  /** Expects a query over the table `t` to give the rows of an Arrow table that Python makes. */
  async function expectRows(table, python, file, sql = 'FROM t') {
    const theirs = join(folderWith(), 'theirs.parquet');
    await ask(`${IMPORTS}\npq.write_table(${python}, "${theirs}")`, { file });
    const run = async (job) => (await runInProcess(job)).result;
    const [ours, expected] = [
      await run({ sql, tables: { t: table } }),
      await run({ sql: 'FROM t', tables: { t: theirs } }),
    ];
    expect(ours.columns.map(({ name }) => name)).toEqual(expected.columns.map(({ name }) => name));
    expect(await sortedLines(expected)).not.toEqual([]);
    expect(await sortedLines(ours)).toEqual(await sortedLines(expected));
  }

  function fileOf(table, version) {
    const folder = join(ROOT, table, 'metadata');
    return join(
      folder,
      readdirSync(folder).find((name) => name.startsWith(version) && name.endsWith('.json')),
    );
  }

  test.each(BY_PYICEBERG)('%s has the rows that pyiceberg reads', async (table, version) => {
    await expectRows(at(table), 'table().scan().to_arrow()', fileOf(table, version));
  });

  test.each(['spark/bunnies', 'spark/rename_column'])('each snapshot of %s, read in S3, has too', async (table) => {
    const file = fileOf(`${BUCKET}/${table}`, table === 'spark/bunnies' ? 'v5' : 'v3');
    const snapshots = await ask('result = [[str(s.snapshot_id), s.timestamp_ms] for s in table().snapshots()]', {
      file,
    });
    for (const [version, time] of snapshots) {
      for (const moment of [{ version }, { asOf: new Date(time + 1).toISOString() }]) {
        await expectRows(
          { path: `s3://${BUCKET}/${table}`, ...moment },
          `table().scan(snapshot_id=${version}).to_arrow()`,
          file,
        );
      }
    }
  });

  test('an earlier metadata file may be named', async () => {
    const file = fileOf('hive_partitioned_table', 'v2');
    await expectRows({ path: file }, 'table().scan().to_arrow()', file);
  });

  // pyiceberg refuses or misreads the rest. Their rows are from the projects that published them, or their data files.
  test.each([
    ['partition_bool', 'lambda text: text == "true"'],
    ['partition_decimal_bigint', 'lambda text: Decimal(text).quantize(Decimal("1E-11"))'],
    ['partition_timestamp/default.db/partition_timestamp', 'datetime.fromisoformat'],
    ['partition_timestamptz/default.db/partition_timestamptz', 'datetime.fromisoformat'],
  ])('%s, whose files lack the partition column, has the values that name its folders', async (table, parse) => {
    const rows = `[
      {"partition_col": (${parse})(unquote(file.parent.name.split("=")[1])), **row}
      for file in Path("${ROOT}/${table}/data").glob("*/*.parquet") for row in pq.ParquetFile(file).read().to_pylist()]`;
    await expectRows(at(table), `pa.Table.from_pylist(${rows})`);
  });

  test('a version 1 table with no manifest list is read', async () => {
    expect(await read(at('iceberg_v1_deprecated/default/legacy_v1'))).toEqual(['1,alpha,10', '2,beta,20', '3,alpha,']);
  });

  test('of two names that differ only in letter case, the later gets a number', async () => {
    const table = at('case_sensitive_names/default.db/case_sensitive_names');
    expect(await read(table, 'SELECT user_id, user_id_1 FROM t')).toEqual(['1,user_1', '2,user_2', '3,user_3']);
  });

  test('position and equality deletes apply together', async () => {
    const data = (name) => `pq.read_table("${ROOT}/${BUCKET}/java/bunnies/data/bunnies-${name}.parquet").to_pylist()`;
    const rows = `[
      {name.replace("_x20", " "): value for name, value in {**row, "__happy__": row.get("__happy__")}.items()}
      for row in [
        row for at, row in enumerate(${data('initial')})
        if at not in [gone["pos"] for gone in ${data('pos-deletes')}] and row["Breed_x20Name"] != "New Zealand"
      ] + ${data('updated-new-zealand')}]`;
    await expectRows({ path: `s3://${BUCKET}/java/bunnies/` }, `pa.Table.from_pylist(${rows})`);
  });

  test('equality deletes apply to older files, within their partition', async () => {
    expect(await read(at('equality_deletes/warehouse/mydb/mytable'))).toEqual(['4,d,2025-01-04', '5,e,2025-01-05']);
    expect(await read(at('equality_deletes/warehouse/mydb/mytable'), 'SELECT count(*) FROM t')).toEqual(['2']);
    expect(await read(at('equality_deletes/warehouse/mydb/mytable_partitioned'), 'SELECT name FROM t')).toEqual([
      ...'ade',
    ]);
    expect(await read(at('equality_delete_cross_partition/warehouse/ns/t'))).toEqual([
      '0,999,p0-k999',
      '1,100,p1-k100',
      '1,888,p1-k888',
    ]);
  });

  test("an upsert and a compaction of Java's table apply its deletes, so that pyiceberg can then read it", async () => {
    const table = { path: `s3://${BUCKET}/java/bunnies/` };
    const sql = 'SELECT "Breed Name", Lifespan FROM t';
    const before = await read(table, sql);

    await write(table, `SELECT 'New Zealand' AS "Breed Name", 99 AS Lifespan`, { mode: 'upsert', key: 'Breed Name' });
    await compactTable(table, { keepMs: 0, threads: 1, memoryBytes: GB });

    expect(await read(table, sql)).toEqual(before.map((line) => line.replace('New Zealand,8', 'New Zealand,99')));
    await expectRows(table, 'table().scan().to_arrow()', `${table.path}metadata/v8.metadata.json`);
  });
});
