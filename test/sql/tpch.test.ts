import { existsSync, readFileSync } from 'node:fs';
import { run } from 'fanjoin';
import { beforeAll, describe, expect, test } from 'vitest';
import { dataPath, hasData } from '../support/needs.ts';
import { range } from '../support/rows.ts';
import { answerOf, expectSameAnswer, openReference } from './reference.ts';

const SET = 'tpch-sf0.01';
const LINEITEM_ROWS = 60_175;
const SETTINGS = [{ strategy: 'shuffle', partitions: 3, splitSize: '3MB' }];
if (process.env.FANJOIN_SWEEP) SETTINGS.push({ strategy: 'broadcast', splitSize: '3MB' }, { partitions: 5 }, {});

describe.runIf(hasData(SET))('TPC-H', () => {
  let reference;
  let tables;
  beforeAll(async () => {
    const schema = JSON.parse(readFileSync(dataPath(SET, 'schema.json'), 'utf8'));
    const loads = Object.entries(schema).map(([name, columns]) => {
      const file = dataPath(SET, `${name}.tbl.gz`);
      return `CREATE TABLE ${name} AS FROM read_csv('${file}', delim = '|', header = false, columns = ${JSON.stringify(columns)})`;
    });
    reference = await openReference(loads.join(';'));
    tables = await reference.toFiles();
  });

  test.each(range(22, (index) => `q${String(index + 1).padStart(2, '0')}`))('%s', async (name) => {
    const sql = readFileSync(new URL(`../../bench/tpch/${name}.sql`, import.meta.url), 'utf8');
    const expected = await reference.answer(sql);
    for (const settings of SETTINGS) {
      const result = await run({ sql, tables, ...settings }, { cache: false });
      const actual = await answerOf(result);
      expectSameAnswer(actual, expected, { ordered: true, label: JSON.stringify(settings) });
      const published = dataPath(SET, 'answers', `${name}.csv`);
      if (existsSync(published))
        expectSameAnswer(actual, await publishedAnswer(published, expected), { ordered: true });
      if (settings.strategy !== 'shuffle') continue;
      for (const stage of result.receipt.stages) {
        expect(stage.largestTaskRowsIn, stage.title).toBeLessThan(LINEITEM_ROWS);
        if (stage.reads.includes('lineitem'))
          expect(stage.rowsIn, 'it is split, not copied').toBeGreaterThanOrEqual(LINEITEM_ROWS);
      }
    }
  });

  async function publishedAnswer(path, { columns }) {
    const typed = columns.map(({ type }, index) => `#${index + 1}::${type}`);
    const file = `read_csv('${path}', delim = '|', header = true, all_varchar = true)`;
    await reference.connection.run(`CREATE OR REPLACE TEMP TABLE published AS SELECT ${typed} FROM ${file}`);
    return { columns, rows: await reference.textRows('FROM published') };
  }
});
