import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { describe, expect, test } from 'vitest';
import { CLI, fanjoin } from '../support/command.ts';
import { folderWith } from '../support/files.ts';
import { hasProgram } from '../support/needs.ts';
import { linesOf } from '../support/rows.ts';

const EXAMPLE = resolve('examples/left-join/job.yaml');
const ANSWER = 'product_id,locations\np1,2\np2,1\np3,1\np4,3\np5,0\n';

describe('fanjoin run', () => {
  test('prints only data on standard output, from any folder', async () => {
    const { status, stdout, stderr } = await fanjoin(['run', EXAMPLE], { cwd: folderWith() });
    expect({ status, stdout }).toEqual({ status: 0, stdout: ANSWER });
    expect(stderr).toMatch(/^5 rows in /);
  });

  test('tells NULL from the empty string, in CSV and in JSON Lines', async () => {
    const sql = ['run', '--sql', `SELECT NULL::TEXT AS a, '' AS b, 'x,"y' AS c, 9007199254740993 AS d`];
    expect((await fanjoin(sql)).stdout).toBe('a,b,c,d\n,"","x,""y",9007199254740993\n');
    expect((await fanjoin([...sql, '--format', 'jsonl'])).stdout).toBe(
      '{"a":null,"b":"","c":"x,\\"y","d":9007199254740993}\n',
    );
  });

  test('an empty result keeps its header', async () => {
    expect((await fanjoin(['run', '--sql', 'SELECT 1 AS a, 2 AS b WHERE false'])).stdout).toBe('a,b\n');
  });

  test('--table replaces only the path, which starts at the current folder', async () => {
    const cwd = folderWith({ 'other.tsv': 'u1\tX\nu9\tY\n' });
    const { stdout } = await fanjoin(['run', EXAMPLE, '--table', 'users=other.tsv'], { cwd });
    expect(stdout).toBe('product_id,locations\np1,1\np2,1\np3,1\np4,1\np5,1\n');
  });

  test('a mistyped --table is pointed out', async () => {
    const { stderr } = await fanjoin(['run', EXAMPLE, '--table', 'usres=examples/left-join/data/users']);
    expect(stderr).toContain('The SQL does not use --table usres. Did you mean "users"?');
  });

  test('--report does not replace the job file', async () => {
    const cwd = folderWith({ 'job.json': '{"sql": "SELECT 1"}' });
    expect((await fanjoin(['run', 'job.json', '--report', 'job.json'], { cwd })).status).toBe(2);
    expect(readFileSync(join(cwd, 'job.json'), 'utf8')).toBe('{"sql": "SELECT 1"}');
  });

  test('--set and --param', async () => {
    const cwd = folderWith({ 't.txt': "1|O'Hara\n2|Oslo\n" });
    const flags = [
      '--table',
      't=t.txt',
      '--set',
      'tables.t.columns=[id, city]',
      '--set',
      'tables.t.delimiter=|',
      '--param',
      "city=O'Hara",
    ];
    expect((await fanjoin(['run', '--sql', 'SELECT id FROM t WHERE city = $city', ...flags], { cwd })).stdout).toBe(
      'id\n1\n',
    );
  });

  test('writes a file and a receipt', async () => {
    const cwd = folderWith();
    const { stdout } = await fanjoin(['run', EXAMPLE, '-o', 'out.csv', '--report', 'r.json', '--no-cache'], { cwd });
    expect(stdout).toBe('');
    expect(readFileSync(join(cwd, 'out.csv'), 'utf8')).toBe(ANSWER);
    const receipt = JSON.parse(readFileSync(join(cwd, 'r.json'), 'utf8'));
    expect(receipt).toMatchObject({ status: 'succeeded', rows: 5, tables: { users: { objects: 1, bytes: 30 } } });
    expect(Math.min(receipt.estimatedCost, ...Object.values(receipt.requests))).toBeGreaterThan(0);
  });

  test('a failed run has a receipt too', async () => {
    const cwd = folderWith({ 't.csv': 'a\nx\n' });
    const { status, stderr } = await fanjoin(
      ['run', '--sql', 'SELECT a::INT FROM t', '--table', 't=t.csv', '--report', 'r.json'],
      { cwd },
    );
    expect(status).toBe(2);
    expect(stderr).toContain("Could not convert string 'x'");
    expect(JSON.parse(readFileSync(join(cwd, 'r.json'), 'utf8'))).toMatchObject({
      status: 'failed',
      error: { kind: 'data' },
    });
  });

  test('stops quietly when its reader does', () => {
    const cwd = folderWith({ 't.csv': linesOf('a,b', 200_000, (row) => `${row},x`) });
    const script = 'set -o pipefail; "$0" "$1" run --sql "FROM t" --table t=t.csv | head -1';
    expect(execFileSync('bash', ['-c', script, process.execPath, CLI], { cwd, encoding: 'utf8' })).toBe('a,b\n');
  });

  test.runIf(hasProgram('script', 'install util-linux'))(
    'a terminal gets bars and a table, and no control characters from the data',
    () => {
      const cwd = folderWith({ 't.csv': 'name,n\n\u001b[2Jx,1\nb,20\n' });
      const command = `"${process.execPath}" "${CLI}" run --sql "FROM t ORDER BY n" --table t=t.csv --split-size 1KB`;
      const args =
        process.platform === 'darwin' ? ['-q', '/dev/null', 'sh', '-c', command] : ['-qec', command, '/dev/null'];
      const screen = execFileSync('script', args, { cwd, encoding: 'utf8' });
      expect(screen).toMatch(/1 map +█{20} +1\/1/);
      expect(screen).toMatch(/\\u001b\[2Jx +1\r\nb +20\r\n/);
      expect(screen).not.toContain('\u001b[2J');
    },
  );
});

describe('a mistake gets status 2 and says what to change', () => {
  const job = (text) => ['run', join(folderWith({ 'job.yaml': text }), 'job.yaml')];

  test.each([
    [() => job('sql: SELECT 1\npartitons: 2'), 'Unknown key "partitons". Did you mean "partitions"?'],
    [
      () => job('sql: FROM t\ntables: { t: { path: a, colums: [a] } }'),
      'Unknown key "tables.t.colums". Did you mean "columns"?',
    ],
    [() => job('sql: SELECT 1\nstrategy: fast'), 'strategy must be one of auto, broadcast, shuffle, not "fast".'],
    [() => job('sql: FROM t\ntables: { t: { header: true } }'), 'tables.t.path is missing.'],
    [
      () => job('sql: FROM t\ntables: { t: "https://example.com/t.csv" }'),
      'A path is local, or of the form s3://bucket/key.',
    ],
    [() => job('sql: [unclosed'), 'is not valid YAML'],
    [() => job('sql: FROM t\ntables: { t: job.yml }'), /nothing matches .*job.yml.\n.* has "job.yaml"/],
    [
      () => job('sql: FROM t\ntables: { t: { path: a, types: { n: DECIMAL(9,2) } } }'),
      'put a type with a comma in quotes',
    ],
    [() => ['run', EXAMPLE, '-o', 'same.json', '--report', 'same.json'], 'would replace the output'],
    [() => ['run', EXAMPLE, '--report', 'examples/left-join/data/users/r.json'], 'read as part of the table users'],
    [() => ['run', 'absent.yaml'], 'There is no job file at'],
    [() => ['run'], 'Give a job file, or a query'],
    [() => ['run', EXAMPLE, '--split-size', 'big'], 'splitSize must be a size such as 128MB, not "big".'],
    [() => ['run', EXAMPLE, '--partitions', '0'], 'partitions must be a whole number, from 1 to 100000, not 0.'],
    [() => ['run', EXAMPLE, '--table', 'users'], '--table takes a name and a value'],
    [() => ['run', EXAMPLE, '--report', 'r.txt'], '--report takes a file that ends in .json or .html'],
    [() => ['run', EXAMPLE, '--stratgy', 'auto'], 'Did you mean --strategy?'],
  ])('%#', async (args, message) => {
    const { status, stdout, stderr } = await fanjoin(args());
    expect(stderr).toMatch(message);
    expect({ status, stdout }).toEqual({ status: 2, stdout: '' });
  });
});

test('fanjoin inspect tells of the bad rows that it leaves out', async () => {
  const cwd = folderWith({ 't.csv': Buffer.from('id,name\n1,Ann\n2,M\u00fcller\n3,Bob\n', 'latin1') });
  expect((await fanjoin(['inspect', 't.csv'], { cwd })).stdout).toMatch(
    /1 bad row.*not UTF-8.\nSet tables.data.encoding/,
  );
});

describe('fanjoin explain', () => {
  test('shows the stages as a tree with a cost, and writes nothing', async () => {
    const cwd = folderWith();
    const { status, stdout } = await fanjoin(
      ['explain', EXAMPLE, '-o', 'out/', '--work', 'work', '--partitions', '3'],
      { cwd },
    );
    expect(status).toBe(0);
    expect(stdout).toMatch(/Stage \d \(reduce\): .*join.*user_id/);
    expect(stdout).toContain('└─ Table transactions (product_id, user_id) [by split]');
    expect(stdout).toMatch(/Estimated cost on AWS: \$0\.00\d/);
    expect(execFileSync('ls', ['-A', cwd], { encoding: 'utf8' })).toBe('');
  });

  test('its estimate is the one that maxCost enforces', async () => {
    const dollars = Number(/\$([\d.]+\d)/.exec((await fanjoin(['explain', EXAMPLE])).stdout)[1]);
    const refused = await fanjoin(['run', EXAMPLE, '--max-cost', (dollars * 0.9).toFixed(8)]);
    expect(refused).toMatchObject({ status: 3, stdout: '', stderr: expect.stringContaining('Raise maxCost') });
    expect((await fanjoin(['run', EXAMPLE, '--max-cost', (dollars * 1.1).toFixed(8)])).stdout).toBe(ANSWER);
  });
});
