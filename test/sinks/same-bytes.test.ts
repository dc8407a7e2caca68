import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { createStore } from '../../engine/store/index.ts';
import { pass, refuse, startProxy } from '../faults/proxy.ts';
import { hasMinio, useMinio } from '../support/minio.ts';
import { staged, textOf, write } from './support.ts';

describe.runIf(hasMinio)('one file in S3', () => {
  const s3 = useMinio();
  const behindProxy = createStore();
  let proxy;
  beforeAll(async () => {
    proxy = await startProxy(s3.endpoint);
    // A store keeps the endpoint that it first used.
    vi.stubEnv('AWS_ENDPOINT_URL', proxy.endpoint);
    await behindProxy.head('s3://test/nothing');
    vi.stubEnv('AWS_ENDPOINT_URL', s3.endpoint);
  });
  afterAll(() => proxy?.stop());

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
        let overtaking;
        const overtake = async () => {
          for (const finish of newer) await finish();
        };
        // Its repeats of the stalled request wait too.
        proxy.choose = () => {
          if (requests++ === stallAt) overtaking = overtake();
          return (call) => Promise.resolve(overtaking).then(() => pass(call));
        };

        const commit = await older(behindProxy);

        await proxy.calm();
        stalled = overtaking !== undefined;
        expect(commit).toBe(stalled ? 'superseded' : 'committed');
        expect(await textOf(path)).toBe(stalled ? 'v\nfirst\n' : 'v\nolder\n');
      }
    },
  );

  test('is replaced, even by nothing, with credentials that may not list uploads', async () => {
    const path = `${await s3.folderWith({ 'out.jsonl': '{"n":1}\n' })}/out.jsonl`;
    const finish = await staged({ path }, ['SELECT 1 AS n WHERE false']);
    proxy.choose = ({ method, url }) =>
      method === 'GET' && /[?&]uploads/.test(url) ? refuse(403, 'AccessDenied') : pass;

    await finish(behindProxy);

    expect(await textOf(path)).toBe('');
  });
});
