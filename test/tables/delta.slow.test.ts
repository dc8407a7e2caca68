import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { folderWith } from '../support/files.ts';
import { hasMinio, useMinio } from '../support/minio.ts';
import { hasProgram } from '../support/needs.ts';
import { range } from '../support/rows.ts';
import { duckRows, query } from './support.ts';

const PYTHON = 'python-deltalake';

describe.runIf(hasProgram(PYTHON, 'see deltalake in .ci/run'))('a table that delta-rs wrote', () => {
  const minio = useMinio();
  const folder = folderWith();
  const path = `${folder}/table`;
  beforeAll(() => void execFileSync(PYTHON, [`${import.meta.dirname}/write-delta.py`, folder]));

  const agrees = async (table, version, where = 'true', job = {}) => {
    const select = (from) => `SELECT * FROM ${from} WHERE ${where} ORDER BY id`;
    const expected = await duckRows(select(`read_parquet('${folder}/${version}.parquet', can_have_nan = true)`));
    expect((await query(select('t'), table, job)).rows, where).toEqual(expected.map((row) => row.join()));
  };

  test.each(range(6, (version) => version))('has the rows that delta-rs reads in version %d', (version) =>
    agrees({ path, version }, version),
  );

  test('loses no row to its partitions or statistics', async () => {
    for (const where of [
      'id BETWEEN 7 AND 10',
      "text IN ('a b/c=100%', '007') AND day < '2000-01-01'",
      "moment = '2024-02-29 12:00:00.000999' AND flag AND price = 1.5",
      "local > '2024-02-29 12:00:00.0005'",
      "local < '1960-02-29 12:00:00.001'",
      `note >= '${'x'.repeat(100)}'`,
      'large = 1234567890123456789012345.67',
      'ratio > 1',
      'added = 1',
    ]) {
      await agrees(path, 5, where);
    }
  });

  test('is pruned by the statistics that its checkpoint has only as a struct', async () => {
    const { rows, receipt } = await query('SELECT id FROM t WHERE id > 15 OR id > 16', { path, version: 2 });
    const pruned = await query("SELECT id FROM t WHERE local > '2025-01-01'", { path, version: 2 });
    expect([rows, receipt.tables.t.objects > 0, pruned.receipt.tables.t.objects]).toEqual([[], true, 0]);
  });

  test.runIf(hasMinio)('is read from MinIO in splits', async () => {
    const names = readdirSync(path, { recursive: true }).filter((name) => statSync(`${path}/${name}`).isFile());
    const copy = await minio.folderWith(
      Object.fromEntries(names.map((name) => [name, readFileSync(`${path}/${name}`)])),
    );
    await agrees(copy, 5, 'true', { splitSize: '64KB' });
  });
});
