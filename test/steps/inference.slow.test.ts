import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';

test('the compiler knows the types of rows, keys and emitted values', () => {
  const { status, stdout } = spawnSync('npx', ['tsc', '-p', 'test/steps/tsconfig.json'], { encoding: 'utf8' });
  expect(status, stdout).toBe(0);
});
