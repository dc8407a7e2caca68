import { describe, expect, test } from 'vitest';
import { pass, refuse } from '../faults/proxy.ts';
import { useFaultyMinio } from '../faults/use-proxy.ts';
import { hasMinio } from '../support/minio.ts';
import { staged, textOf, write } from './support.ts';

describe.runIf(hasMinio)('one file in S3', () => {
  const s3 = useFaultyMinio();

  test.each([[['first']], [['other', 'first']]])(
    'is kept from an older run that stalls before any request, while newer runs write %j',
    async (values) => {
      for (let stallAt = 0, stalled = true; stalled; stallAt++) {
        const path = `${await s3.folderWith()}/out.csv`;
        await write(path, `SELECT 'first' AS v`);
        const older = await staged({ path }, [`SELECT 'older' AS v`]);
        const newer = [];
        for (const value of values) newer.push(await staged({ path }, [`SELECT '${value}' AS v`]));
        let requests = 0;
        stalled = false;
        const overtake = async (call) => {
          stalled = true;
          for (const finish of newer) await finish();
          await pass(call);
        };
        s3.inject(() => (requests++ === stallAt ? overtake : undefined));

        expect(await older()).toBe(stalled ? 'superseded' : 'committed');

        s3.inject(() => undefined);
        expect(await textOf(path)).toBe(stalled ? 'v\nfirst\n' : 'v\nolder\n');
      }
    },
  );

  test('is replaced, even by nothing, with credentials that may not list uploads', async () => {
    const path = `${await s3.folderWith({ 'out.jsonl': '{"n":1}\n' })}/out.jsonl`;
    s3.inject(({ method, url }) =>
      method === 'GET' && /[?&]uploads/.test(url) ? refuse(403, 'AccessDenied') : undefined,
    );

    await write(path, 'SELECT 1 AS n WHERE false');

    expect(await textOf(path)).toBe('');
  });
});
