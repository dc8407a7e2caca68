import { readdirSync, readFileSync } from 'node:fs';
import { run } from 'fanjoin';
import { describe, expect, test } from 'vitest';
import { openSession } from '../../engine/duckdb/session.ts';
import { runInAnyDivision } from './any-division.ts';
import { seeded } from './random.ts';
import { answerOf, expectSameAnswer, openReference } from './reference.ts';

// A case is a statement in cases/, over the tables of tables.sql. "-- ordered" above it compares the order of the rows.
// "-- one task: why" says that a part of it cannot be spread; every other case must be.

const read = (path) => readFileSync(new URL(path, import.meta.url), 'utf8');
const reference = await openReference(read('tables.sql'));
const tables = await reference.toFiles();
const session = await openSession();

const SETTINGS = [
  { strategy: 'shuffle', partitions: 3, splitSize: '600B' },
  {},
  { strategy: 'broadcast', partitions: 2, splitSize: '1KB' },
  { strategy: 'shuffle', partitions: 7, splitSize: '300B' },
  { partitions: 1, splitSize: '800B' },
];
const DIVISIONS = [
  [{ strategy: 'shuffle', partitions: 5 }],
  [{ strategy: 'broadcast' }],
  [{}, 1e6],
  [{ shrink: 4e5, passesAllKeys: true }, 30],
  [{ fanOut: false }],
];

describe.each(readdirSync(new URL('cases', import.meta.url)))('%s', (file) => {
  const cases = read(`cases/${file}`).split(/;\n/).slice(0, -1);
  const titled = cases.map((sql, index) => [sql.replace(/^--.*\n/gm, '').trim(), sql, index]);
  test.each(titled)('%s', async (_, sql, index) => {
    const expected = await reference.answer(sql);
    const ordered = sql.includes('-- ordered\n');
    const [, why] = /-- one task: ?(.*)/.exec(sql) ?? [];
    for (const [settings, scale] of DIVISIONS) {
      const actual = await runInAnyDivision(reference, session, sql, settings, seeded(index), scale);
      expectSameAnswer(actual, expected, { ordered, label: JSON.stringify(settings) });
      expect(actual.wasted).toEqual([]);
      const reasons = actual.plan.stages.flatMap((stage) => stage.reasons).join('\n');
      if (settings.fanOut === false) expect(actual.plan.stages).toHaveLength(1);
      else if (why === undefined) expect(reasons).not.toContain('runs in one task');
      else expect(reasons).toContain(why);
    }
    // As a real job, each case takes one of the settings in turn, or all of them with FANJOIN_SWEEP=1.
    for (const settings of process.env.FANJOIN_SWEEP ? SETTINGS : [SETTINGS[index % SETTINGS.length]]) {
      const actual = await answerOf(await run({ sql, tables, ...settings }, { cache: false }));
      expectSameAnswer(actual, expected, { ordered, label: JSON.stringify(settings) });
    }
  });
});
