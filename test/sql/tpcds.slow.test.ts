import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { run } from 'fanjoin';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { folderWith } from '../support/files.ts';
import { hasProgram } from '../support/needs.ts';
import { range } from '../support/rows.ts';
import { answerOf, expectSameAnswer, openReference } from './reference.ts';

const PYTHON = 'python-tpc';
const HOW = `micromamba install -c conda-forge python-duckdb=0.10.2, and link its python as ${PYTHON}`;
const SCALE = 0.03;
/** The plans are those of scale 10. */
const SHRINK = 10 / SCALE;

describe.runIf(hasProgram(PYTHON, HOW))('TPC-DS, fanned out', () => {
  const folder = folderWith();
  const tables = {};
  let reference;
  beforeAll(async () => {
    execFileSync(PYTHON, ['bench/tpc/generate.py', 'tpcds', String(SCALE), folder]);
    for (const name of readdirSync(folder)) if (name !== 'queries') tables[name] = join(folder, name);
    const loads = Object.entries(tables).map(([name, path]) => `CREATE TABLE ${name} AS FROM '${path}/*.parquet'`);
    reference = await openReference(loads.join(';'));
    vi.stubEnv('FANJOIN_PLAN_SHRINK', String(SHRINK));
    return () => vi.unstubAllEnvs();
  });

  test.each(range(99, (index) => `q${String(index + 1).padStart(2, '0')}`))('%s', async (name) => {
    const sql = readFileSync(join(folder, 'queries', `${name}.sql`), 'utf8').replace(/;\s*$/, '');
    const used = Object.entries(tables).filter(([table]) => new RegExp(`\\b${table}\\b`).test(sql));
    const result = await run({ sql, tables: Object.fromEntries(used), splitSize: '4MB' }, { cache: false });

    expectSameAnswer(await answerOf(result), await reference.answer(sql));
    expect(result.receipt.stages.length).toBeGreaterThan(1);
  });
});
