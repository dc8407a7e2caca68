import { expect, test } from 'vitest';
import { project } from './support.ts';

const VALUES = 20_000_000;

test('one group of 20 million values passes through a reducer limited to 512 MB', { timeout: 600_000 }, async () => {
  const { run } = project(`memory: '512MB', steps() {
    const values = map(sql('SELECT 1'), { emits: { key: 'VARCHAR', n: 'INTEGER' } }, (_, emit) => {
      for (let i = 0; i < ${VALUES}; i++) emit({ key: 'the one', n: (i * 7919) % ${VALUES} });
    });
    const emits = { inOrder: 'INTEGER', peakMB: 'DOUBLE' };
    return reduce(values, { groupBy: ['key'], orderBy: { n: 'desc' }, emits }, (_, rows, emit) => {
      let inOrder = 0;
      for (const { n } of rows) if (n === ${VALUES} - 1 - inOrder) inOrder++;
      emit({ inOrder, peakMB: process.resourceUsage().maxRSS / 1024 });
    });
  }`);
  const [{ inOrder, peakMB }] = await (await run()).rows();
  expect(inOrder).toBe(VALUES);
  expect(peakMB).toBeLessThan(512);
});
