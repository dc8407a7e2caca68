import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { DuckDBInstance } from '@duckdb/node-api';
import { run } from 'fanjoin';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { inspect } from '../../cli/inspect.ts';
import { openSession } from '../../engine/duckdb/session.ts';
import { csv } from '../../engine/formats/csv/csv.ts';
import { createStore } from '../../engine/store/index.ts';
import { describeTable, planScans, tableReads } from '../../engine/tables/index.ts';
import { folderWith } from '../support/files.ts';
import { hasMinio, useMinio } from '../support/minio.ts';
import { dataPath, hasData } from '../support/needs.ts';
import { linesOf, range, sortedLines } from '../support/rows.ts';
import { read, readPath } from './read.ts';

const duckdb = await (await DuckDBInstance.create()).connect();
await duckdb.run("SET TimeZone = 'UTC'");
const textRows = async (from) => (await duckdb.runAndReadAll(`SELECT COLUMNS(*)::VARCHAR FROM ${from}`)).getRows();

/** A folder of files that DuckDB writes, from a query each. */
async function written(queries, options = '') {
  const folder = folderWith();
  for (const [name, sql] of Object.entries(queries))
    await duckdb.run(`COPY (${sql}) TO '${join(folder, name)}' ${options}`);
  return folder;
}

describe('a file as people save it gives the clean answer', () => {
  const CLEAN = 'id,name,amount,day\n1001,Zoë,1234.50,2024-01-15\n1002,5" pipe,-9.99,2024-02-03\n';
  const [HEADER, FIRST, SECOND] = CLEAN.split('\n');
  const VARIANTS = {
    'a byte-order mark': `\ufeff${CLEAN}`,
    'UTF-16': Buffer.from(`\ufeff${CLEAN}`, 'utf16le'),
    'big-endian UTF-16': Buffer.from(`\ufeff${CLEAN}`, 'utf16le').swap16(),
    CRLF: CLEAN.replaceAll('\n', '\r\n'),
    CR: CLEAN.replaceAll('\n', '\r'),
    'mixed line ends, and none at the end': `${HEADER}\n${FIRST}\r\n${SECOND}`,
    'blank lines': `\n${HEADER}\n\n${FIRST}\n \t\n${SECOND}\n\n`,
    'title rows': `Sales,,,\nExported,2024-05-01\n\n${CLEAN}`,
    concatenation: `\ufeff${HEADER}\n${FIRST}\n\ufeff${HEADER}\n${SECOND}\n`,
    'spaces after separators': CLEAN.replaceAll(',', ', '),
    'a trailing delimiter': CLEAN.replaceAll(',', '|').replaceAll('\n', '|\n'),
    'German numbers and dates': 'id;name;amount;day\n1001;Zoë;1.234,50;15.01.2024\n1002;5" pipe;-9,99;3.2.2024\n',
    'American ones': `${HEADER}\n1001.0,Zoë,"1,234.50",1/15/2024\n1002.0,5" pipe,(9.99),"Feb 3, 2024"\n`,
    'gzip members': Buffer.concat([gzipSync(CLEAN.slice(0, 30)), gzipSync(CLEAN.slice(30))]),
  };
  test.each(Object.entries(VARIANTS))('%s', async (_, content) => {
    for (const splitSize of [Infinity, 13]) {
      expect(await read(content, { splitSize })).toMatchObject({
        types: { id: 'BIGINT', name: 'VARCHAR', amount: 'DECIMAL(18,2)', day: 'DATE' },
        rows: [
          ['1001', 'Zoë', '1234.50', '2024-01-15'],
          ['1002', '5" pipe', '-9.99', '2024-02-03'],
        ],
      });
    }
  });
});

test.each([
  ['a b\n', ' '],
  ['a   b\n', '   '],
  ['  a \t b\nxx  y\n', 'whitespace'],
])('the delimiter of %j is inferred', async (content, delimiter) => {
  const [path, columns] = [folderWith({ 'a.csv': content }), ['p', 'q']];
  expect((await readPath(path, { columns })).rows[0]).toEqual(['a', 'b']);
  const [entry] = /delimiter: .*/.exec(await inspect(path, { path: [path], columns }));
  expect(parse(entry)).toEqual({ delimiter });
});

test('other encodings are named, then read', async () => {
  const content = Buffer.from('k,v\n1,a\n2,\x80 caf\xe9\n', 'latin1');
  await expect(read(content, { select: ['k'] })).rejects.toThrow(/line 3: .* not UTF-8.*tables\.t\.encoding/s);
  expect((await read(content, { encoding: 'windows-1252', splitSize: 4 })).rows[1]).toEqual(['2', '€ café']);
});

test('a field may be several megabytes', async () => {
  const field = 'line\n'.repeat(2_000_000);
  const { rows } = await read(`k,v\n1,"${field}"\n2,${'x'.repeat(9e6)}\n`, { splitSize: 7e6 });
  expect(rows.map(([k, v]) => [k, v.length])).toEqual([
    ['1', 1e7],
    ['2', 9e6],
  ]);
});

test('a large file read in place is still checked to its end', async () => {
  const body = `k,v\n${`1,${'x'.repeat(200)}\n`.repeat(90_000)}`;
  const { rows, receipt } = await read(`${body}\n2,  "y"\n`, { where: 'k = 2' });
  expect([rows, receipt.stages[0].rowsIn]).toEqual([[['2', 'y']], 90_001]);
});

test('zstd is read', async () => {
  const folder = await written({ 'a.csv.zst': 'SELECT range AS n FROM range(50000)' });
  expect((await readPath(folder, { splitSize: 100 })).rows).toEqual(range(50_000, (n) => [`${n}`]));
});

describe('frames that the zstd command wrote', () => {
  const first = Buffer.from('28b52ffd04585100006b2c760a312c6162630affa83de8', 'hex');
  const second = Buffer.from('28b52ffd0458310000322c6465660a037868f2', 'hex');
  const name = 'data.csv.zst';

  test('are read one after another', async () => {
    expect((await read(Buffer.concat([first, second]), { name })).rows.join(' ')).toBe('1,abc 2,def');
  });

  test('may be many, each with the largest window', async () => {
    const frame = Buffer.from('28b52ffd04882100006b0a310a2d8dc3c4', 'hex');
    const files = Object.fromEntries(range(40, (n) => [`${n}.csv.zst`, frame]));
    expect((await read(files)).rows).toHaveLength(40);
  });

  test.each([
    ['incorrect checksum', Buffer.from(first.toString('latin1').replace('abc', 'abd'), 'latin1')],
    ['unexpected end of file', Buffer.concat([first, second.subarray(0, -6)])],
    ['without --long', Buffer.from('28b52ffd04a82100006b0a310a2d8dc3c4', 'hex')],
  ])('are refused: %s', (reason, content) => expect(read(content, { name })).rejects.toThrow(reason));
});

test('bad rows are set aside once each, with their lines, at any split size', async () => {
  for (const splitSize of [Infinity, 5]) {
    const options = { types: { k: 'INTEGER', v: 'TIME' }, maxBadRows: 3, splitSize };
    const content = 'k,v\n1,10:00\n"x\ny",11:00\n\n3\n4,noon\n5,\n';
    const { rows, receipt } = await read(content, options);
    const { badRows, rejects: path } = receipt.tables.t;
    expect(badRows).toBe(3);
    expect(rows).toEqual([
      ['1', '10:00:00'],
      ['5', null],
    ]);
    expect(readFileSync(path, 'utf8').trim().split('\n').map(JSON.parse)).toMatchObject([
      { line: 3, column: 'k', value: 'x\ny', row: '"x\ny",11:00' },
      { line: 6, row: '3' },
      { line: 7, column: 'v', value: 'noon' },
    ]);
    await expect(read(content, { ...options, maxBadRows: 2 })).rejects.toThrow(/more bad rows than the 2/);
  }
});

test('a type is never spliced into SQL unchecked', async () => {
  await expect(read('k\n1\n', { types: { k: 'INT) FROM x; --' } })).rejects.toThrow(/is not an SQL type/);
});

describe('JSON', () => {
  test.each([Infinity, 40_000])('late keys and nested values widen the table, in splits of %d', async (splitSize) => {
    const content = `${'{"id":1,"s":{"a":[1]}}\n'.repeat(5000)}{"id":2,"s":{"a":[2.25],"b":"007"},"new":true}\n`;
    const { rows, types } = await read(content, { name: 'a.jsonl', splitSize });
    expect(Object.keys(types)).toEqual(['id', 's', 'new']);
    expect([rows[0], rows.at(-1)]).toEqual([
      ['1', "{'a': [1.00], 'b': NULL}", null],
      ['2', "{'a': [2.25], 'b': 007}", 'true'],
    ]);
  });

  test('an array of objects is read, unless it is cut short', async () => {
    const content = JSON.stringify([{ a: 'x],\\"' }, { a: null }], null, 2);
    expect((await read(content, { name: 'a.json', splitSize: 3 })).rows).toEqual([['x],\\"'], [null]]);
    await expect(read(content.slice(0, -1), { name: 'a.json' })).rejects.toThrow(/cut short/);
  });
});

describe('Parquet', () => {
  test.runIf(hasData('parquet-testing'))('every test file gives the rows that DuckDB reads from it', async () => {
    for (const name of readdirSync(dataPath('parquet-testing')).filter((name) => name.endsWith('.parquet'))) {
      const path = dataPath('parquet-testing', name);
      const splitSize = Math.ceil(readFileSync(path).length / 3);
      expect((await readPath(path, { splitSize })).rows, name).toEqual(await textRows(`read_parquet('${path}')`));
    }
  });

  test('types that drift are unified, even in a file that the sample missed', async () => {
    const queries = Object.fromEntries(range(30, (n) => [`${100 + n}.parquet`, 'SELECT 5::INTEGER AS v']));
    const folder = await written({ ...queries, '101.parquet': "SELECT 'x' AS extra, 19.99 AS V" });
    const { rows } = await readPath(folder);
    expect(rows.slice(0, 2)).toEqual([
      ['5.00', null],
      ['19.99', 'x'],
    ]);
    await expect(readPath(folder, { types: { v: 'BIGINT' } })).rejects.toThrow(/101.parquet, row 1, column v: "19.99"/);
  });

  test('only the wanted columns of the wanted row groups are fetched', async () => {
    const sql = 'SELECT range AS id, range % 7 AS file_row_number, md5(range::VARCHAR) AS pad FROM range(400000)';
    const folder = await written({ 'a.parquet': sql }, '(ROW_GROUP_SIZE 40000)');
    const { rows, receipt } = await readPath(folder, { select: ['id', 'file_row_number'], where: 'id = 200001' });
    expect(rows).toEqual([['200001', `${200_001 % 7}`]]);
    expect(receipt.stages[0].bytesRead).toBeLessThan(receipt.tables.t.bytes / 10);
  });
});

describe('listing', () => {
  test('folders become columns, and filters skip them unread', async () => {
    const files = { 'day=2024-01-01/k=a%2Fb/f.csv': 'v\n1\n', 'day=2024-01-02/k=c/f.csv': 'v\n1,2\n' };
    expect(await read(files, { where: "day < DATE '2024-01-02'" })).toMatchObject({
      rows: [['1', '2024-01-01', 'a/b']],
      types: { day: 'DATE' },
    });
  });

  test('a path that matches nothing shows what is nearby', async () => {
    await expect(readPath(join(folderWith({ 'users.csv': 'a\n' }), 'user.csv'))).rejects.toThrow(
      /nothing matches.*"users.csv"/s,
    );
  });

  test('a table reads what its paths match, and no hidden name', () => {
    const reads = (path) => tableReads({ path: ['/d/in', '/d/g/*.csv'] }, path);
    expect(['/d/in/a', '/d/g/a.csv', '/d/in/_SUCCESS', '/d/input/a', '/d/g/a.txt'].filter(reads)).toEqual([
      '/d/in/a',
      '/d/g/a.csv',
    ]);
  });

  test('a new small file changes only its own pack', async () => {
    const folder = folderWith(Object.fromEntries(range(200, (n) => [`f${n}.csv`, `v\n${n}\n`])));
    const work = folderWith();
    const mappers = async () => (await readPath(folder, { splitSize: 200, work })).receipt.stages[0];
    const before = await mappers();
    writeFileSync(join(folder, 'a.csv'), 'v\n1\n');
    expect(before.tasks).toBeGreaterThan(4);
    expect((await mappers()).reused).toBe(before.tasks - 1);
  });

  test.each(['csv', 'tsv', 'jsonl', 'parquet'])('an output folder of %s reads back with its types', async (format) => {
    const folder = folderWith({ 'in.csv': 'k,v\n1,2\n,3\n' });
    const sql =
      "SELECT '007' AS code, k, sum(v) AS total, INTERVAL 3 microseconds AS gap, '\\xFF'::BLOB AS raw FROM t GROUP BY k";
    await run({
      sql,
      tables: { t: join(folder, 'in.csv') },
      output: { path: join(folder, 'out/'), format, partitionBy: ['k'] },
    });
    writeFileSync(join(folder, 'out', `stray.${format}`), 'x');
    const { rows, types } = await readPath(join(folder, 'out'));
    expect(Object.values(types)).toEqual(['VARCHAR', 'BIGINT', 'HUGEINT', 'INTERVAL', 'BLOB']);
    expect(rows.sort()).toEqual([
      ['007', null, '3', '00:00:00.000003', '\\xFF'],
      ['007', '1', '2', '00:00:00.000003', '\\xFF'],
    ]);
  });
});

describe.runIf(hasMinio)('on MinIO', () => {
  const minio = useMinio();

  test('small files are packed, each with its filename', async () => {
    const folder = await minio.folderWith(Object.fromEntries(range(100, (n) => [`${n}.csv`, `v\n${n}\n`])));
    const sql = "SELECT count(*), sum(v) FROM t WHERE filename LIKE '%/' || v || '.csv'";
    expect(await sortedLines(await run({ sql, tables: { t: folder } }))).toEqual(['100,4950']);
  });
});

test('a row of a later split is placed by its line', async () => {
  const spec = { path: [folderWith({ 'data.csv': linesOf('k', 100, (n) => `${n}`) })], types: { k: 'VARCHAR' } };
  const store = createStore();
  using session = await openSession();
  const { table, snapshot } = await describeTable('t', spec, { store, session });
  const scans = await planScans(table, snapshot, { table: 't', columns: ['k'], predicates: [] }, 150, {
    store,
    session,
  });
  // The second range starts at byte 146, and rows 0 to 51 start before it.
  expect(await csv.placeOfRow(scans[1], 0, { store, session })).toMatch(/data.csv, line 54$/);
});

test('inspect shows what was found and skipped, and no control character', async () => {
  const folder = folderWith({ 'a.csv': 'id;note\n1;\x1b[31m\n', _SUCCESS: '' });
  const text = await inspect('data/', { path: [folder] });
  expect(text).toMatch(/1 skipped.*_SUCCESS.*id +BIGINT.*path: data\/.*delimiter: ;/s);
  expect(text).not.toContain('\x1b');
});
