import { describe, expect, test } from 'vitest';
import { hasPython } from '../support/python.ts';
import { COLUMNS } from './every-type.ts';
import { metadataFile, metadataOf, newTable, read, usePyiceberg, write } from './support.ts';

const TIMES = ['date', 'timestamp', 'timestamptz'];
const TYPES = {
  '%': ['boolean', 'int', 'long', 'price', 'huge', 'time', 'string', 'binary', ...TIMES],
  'bucket(1000, %)': ['int', 'long', 'price', 'huge', 'time', 'string', 'uuid', 'binary', ...TIMES],
  'truncate(1, %)': ['string', 'binary'],
  'truncate(8, %)': ['int', 'long', 'huge'],
  'year(%)': TIMES,
  'month(%)': TIMES,
  'day(%)': TIMES,
  'hour(%)': TIMES.slice(1),
};

describe.runIf(hasPython)('partitions and statistics', () => {
  const ask = usePyiceberg();

  test.each(Object.entries(TYPES))('%s puts each value where pyiceberg would', async (transform, types) => {
    const table = newTable();
    const columns = COLUMNS.filter(({ name }) => types.includes(name.slice(2)));
    const values = columns.map(({ name, sql }) => `[${sql.join(', ')}][range + 1] AS ${name}`);
    const partitionBy = columns.map(({ name }) => transform.replace('%', name));
    await write(table, `SELECT range AS id, ${values.join(', ')} FROM range(7)`, { partitionBy });

    const pairs = await ask(
      `import pyarrow.parquet as pq
from pyiceberg.expressions.literals import literal
opened = table()
result = []
for task in opened.scan().plan_files():
    for row in pq.read_table(task.file.file_path).to_pylist():
        for position, field in enumerate(opened.spec().fields):
            source = opened.schema().find_field(field.source_id)
            value = row[source.name]
            stored = None if value is None else literal(value).value
            result.append([repr(task.file.partition[position]), repr(field.transform.transform(source.field_type)(stored))])`,
      { file: metadataFile(table) },
    );

    expect(pairs).toHaveLength(7 * columns.length);
    expect(pairs.map(([ours]) => ours)).toEqual(pairs.map(([, theirs]) => theirs));
    for (const { name, sql } of columns) {
      expect(await read(table, `SELECT id FROM t WHERE ${name} = ${sql[1]}`), name).toEqual(['1']);
    }
  });

  test('bounds hold across row groups, where one has a long text or only NaN', async () => {
    const table = newTable();
    const text = "CASE WHEN range = 130000 THEN repeat('z', 500) WHEN range = 5 THEN 'a' || chr(0) ELSE 'm' END";
    const number = "CASE WHEN range >= 122880 THEN 'nan'::DOUBLE ELSE range END";
    await write(table, `SELECT 99 - range AS id, ${text} AS text, ${number} AS number FROM range(250000)`);

    const counts = await ask(
      `filters = [GreaterThan("text", "y"), LessThan("text", "b"), IsNaN("number"), EqualTo("number", 7.0), LessThan("id", -249890)]
result = [len(table().scan(one).to_arrow()) for one in filters] + [len(list(table().scan(GreaterThan("id", 99)).plan_files()))]`,
      { file: metadataFile(table) },
    );

    expect(counts).toEqual([1, 1, 127120, 1, 10, 0]);
    expect(await read(table, "SELECT count(*) FROM t WHERE text > 'y' AND number > 1e9")).toEqual(['1']);
  });

  test('a hundred small manifests are merged into one', async () => {
    const table = newTable();
    for (let n = 1; n <= 101; n++) await write(table, `SELECT ${n} AS n`, { mode: 'append' });

    const python =
      'result = [len(table().current_snapshot().manifests(table().io)), sum(table().scan().to_arrow()["n"].to_pylist())]';
    expect(await ask(python, { file: metadataFile(table) })).toEqual([1, 5151]);
  });

  test('one run writes 5,000 partitions, a file each', async () => {
    const table = newTable();
    const sql = "SELECT DATE '2010-01-01' + (range % 5000)::INTEGER AS day, range AS n FROM range(20000)";
    await write(table, sql, { partitionBy: ['day'] });

    expect(metadataOf(table).snapshots[0].summary).toMatchObject({
      'total-data-files': '5000',
      'total-records': '20000',
    });
    const python = 'result = table().scan(EqualTo("day", "2010-01-03")).to_arrow()["n"].to_pylist()';
    expect((await ask(python, { file: metadataFile(table) })).sort((a, b) => a - b)).toEqual([2, 5002, 10002, 15002]);
  });
});
