import { run } from 'fanjoin';
import { expect, test, vi } from 'vitest';
import { openSession } from '../../engine/duckdb/session.ts';
import { range } from '../support/rows.ts';
import { runInAnyDivision } from './any-division.ts';
import { randomQuery, randomTables } from './generator.ts';
import { seeded } from './random.ts';
import { answerOf, expectSameAnswer, openReference } from './reference.ts';

const QUERIES = Number(process.env.FANJOIN_QUERIES ?? 250);
const FIRST_SEED = Number(process.env.FANJOIN_SEED ?? 0);
/** Every query runs in a random division of its stages, and one in this many runs as a real job too. */
const REAL_EVERY = Number(process.env.FANJOIN_REAL_EVERY ?? 20);

const reference = await openReference();
const session = await openSession();

/** Many wrong plans give no rows too, so most such queries are drawn again. */
async function tellingQuery(random) {
  const query = randomQuery(random);
  const expected = await reference.answer(query.sql);
  return expected.rows.length > 0 || random.chance(10) ? { ...query, expected } : tellingQuery(random);
}

test.each(range(QUERIES, (index) => FIRST_SEED + index))('the query of seed %i', async (seed) => {
  const random = seeded(seed);
  const setup = randomTables(random);
  await reference.connection.run(setup);
  const { sql, ordered, expected } = await tellingQuery(random);
  const strategy = random.pick(['shuffle', 'shuffle', 'broadcast', 'auto', 'auto', 'auto', 'auto']);
  const settings = { strategy, partitions: strategy === 'auto' && random.chance(70) ? undefined : 1 + random.below(7) };
  // Under limits of a few rows, small tables are broadcast, filter others by their keys, or turn out too large.
  const shrink = random.pick([1, 1e5, 4e5, 2e6]);
  const how = { ordered, label: `${setup}\n${sql};\n${JSON.stringify({ ...settings, shrink })}\n` };

  const fanOut = random.chance(90);
  const scale = fanOut ? random.pick([1, 30, 1e6]) : 1;
  const forced = { fanOut, shrink, passesAllKeys: random.chance(50) };
  const actual = await runInAnyDivision(reference, session, sql, { ...settings, ...forced }, random, scale);
  expectSameAnswer(actual, expected, how);
  expect(actual.wasted, how.label).toEqual([]);
  expect(actual.plan.stages.flatMap((stage) => stage.reasons).join(), how.label).not.toContain('did not confirm');

  if (seed % REAL_EVERY !== 0) return;
  vi.stubEnv('FANJOIN_PLAN_SHRINK', String(shrink));
  const job = { sql, tables: await reference.toFiles(), ...settings, splitSize: random.pick(['40B', '100B', '1MB']) };
  expectSameAnswer(await answerOf(await run(job, { cache: false })), expected, how);
});
