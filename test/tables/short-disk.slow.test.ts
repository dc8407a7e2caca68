import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test, vi } from 'vitest';
import { openSession } from '../../engine/duckdb/session.ts';
import { withScans } from '../../engine/formats/views.ts';
import { createStore } from '../../engine/store/index.ts';
import { describeTable, planScans } from '../../engine/tables/index.ts';
import { MB, sum } from '../../engine/units.ts';
import { folderWith } from '../support/files.ts';

vi.mock('node:fs', async (original) => ({
  ...(await original()),
  statfsSync: () => ({ bavail: 100, bsize: 2 ** 20 }),
}));

test.each([
  ['clean', ''],
  ['untidy', '  \n'],
])('%s text that expands past the disk is never there whole', async (_, untidiness) => {
  const member = gzipSync(`7,"${'x\n'.repeat(510)}"\n`.repeat(1024));
  const folder = folderWith({
    'a.csv.gz': Buffer.concat([gzipSync(`k,v\n${untidiness}`), ...Array(140).fill(member)]),
  });
  using session = await openSession();
  const context = { store: createStore(), session };
  const { table, snapshot } = await describeTable('t', { path: [folder] }, context);
  const [scan] = await planScans(
    table,
    snapshot,
    { table: 't', columns: ['k', 'v', 'filename'], predicates: [] },
    MB,
    context,
  );
  const { result, reports } = await withScans([{ name: 't', scan }], context, () =>
    session.all(
      'SELECT sum(k)::INTEGER AS total, min(length(v))::INTEGER AS shortest, count(DISTINCT filename)::INTEGER AS files FROM t',
    ),
  );
  expect(result).toEqual([{ total: 7 * 140 * 1024, shortest: 1020, files: 1 }]);
  expect(reports[0].rows).toBe(140 * 1024);
  expect(sum(readdirSync(session.scratch), (name) => statSync(join(session.scratch, name)).size)).toBeLessThan(70 * MB);
});
