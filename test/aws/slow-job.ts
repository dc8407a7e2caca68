import { setTimeout as sleep } from 'node:timers/promises';
import { defineJob, map } from 'fanjoin';

/** A mapper that waits a second for each row, as one that calls a slow service would. */
export default defineJob({
  tables: { numbers: { path: 'numbers.csv', columns: ['n'], header: true } },
  splitSize: '1MB',
  steps: ({ numbers }) =>
    map(numbers, { emits: { n: 'VARCHAR' } }, async ({ n }, emit) => {
      await sleep(1000);
      emit({ n });
    }),
});
