import { expect, test } from 'vitest';
import { describeTable } from '../../engine/tables/index.ts';
import { range } from '../support/rows.ts';
import { read } from './read.ts';

test('a listing is given up at the limit on objects', async () => {
  const store = {
    head: async () => undefined,
    *list(folder) {
      for (let object = 0; ; object++) yield { path: `${folder}${object}`, bytes: 1, version: '', modified: 0 };
    },
  };
  await expect(describeTable('t', { path: ['s3://endless/'] }, { store })).rejects.toThrow(
    'limit of 2,000,000 objects',
  );
});

test('a table may not have more than 10,000 columns', async () => {
  const row = (prefix) => range(10_001, (column) => `${prefix}${column}`).join(',');
  await expect(read(`${row('c')}\n${row('')}\n`)).rejects.toThrow('limit of 10,000 columns');
});

test('a record may not be longer than 64 MB', async () => {
  await expect(read(`a,b\n1,${'x'.repeat(65 << 20)}\n`)).rejects.toThrow('longer than the limit of 64 MB');
});
