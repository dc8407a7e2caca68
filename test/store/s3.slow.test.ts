import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { createStore } from '../../engine/store/index.ts';
import { planParts, sizeOf } from '../../engine/store/s3/part-plan.ts';
import { GB, KB, MB, sum } from '../../engine/units.ts';
import { LOOPBACK_ONLY } from '../../scripts/loopback.ts';
import { FAULTS, pass, refuse } from '../faults/proxy.ts';
import { useFaultyMinio } from '../faults/use-proxy.ts';
import { fanjoin } from '../support/command.ts';
import { folderWith } from '../support/files.ts';
import { hasMinio } from '../support/minio.ts';
import { listed } from '../support/stores.ts';

describe.runIf(hasMinio)('the S3 store', () => {
  const s3 = useFaultyMinio();

  test.each(Object.keys(FAULTS))('gives the same answers when every other request meets: %s', async (name) => {
    const store = createStore();
    const folder = await s3.folderWith({ old: 'old' });
    let requests = 0;
    s3.inject(() => (requests++ % 2 === 0 ? FAULTS[name] : undefined));
    expect(await store.write(`${folder}/a`, 'first', { ifVersion: null })).toBe(true);
    expect(await store.write(`${folder}/a`, 'other', { ifVersion: null })).toBe(false);
    const { version } = await store.head(`${folder}/a`);
    expect(await store.write(`${folder}/a`, 'second', { ifVersion: version })).toBe(true);
    await store.write(`${folder}/b`, { concat: [`${folder}/a`] });
    expect(String((await store.get(`${folder}/b`)).body)).toBe('second');
    expect(String(await buffer(store.read(`${folder}/b`, { range: { start: 1, end: 5 } })))).toBe('econ');
    await store.delete([`${folder}/old`, `${folder}/none`]);
    expect(await listed(folder)).toEqual(['a', 'b']);
  });

  test.each(['conflict', 'errorInsideSuccess', 'lostReply'])('completes a multipart write after: %s', async (name) => {
    const content = randomBytes(17 * MB);
    const path = `${await s3.folderWith()}/large`;
    const struck = new Set();
    s3.inject(({ method, url }) => {
      const step = `${method} ${url.replace(/uploadId=[^&]*/, 'uploadId')}`;
      return struck.has(step) ? undefined : struck.add(step) && FAULTS[name];
    });
    expect(await createStore().write(path, content, { ifVersion: null })).toBe(true);
    expect((await buffer(createStore().read(path))).equals(content)).toBe(true);
  });

  test('resumes a stalled read on a new connection, at the first missing byte of the same version', async () => {
    const path = `${await s3.folderWith({ a: '0123456789' })}/a`;
    const { version } = await createStore().head(path);
    const calls = [];
    s3.inject((call) => (calls.push(call) === 1 ? FAULTS.stallInBody : undefined));
    expect(String(await buffer(createStore().read(path, { range: { start: 0, end: 10 } })))).toBe('0123456789');
    expect(calls.at(-1).headers).toMatchObject({ range: 'bytes=5-9', 'if-match': version });
    expect(calls.at(-1).socket).not.toBe(calls[0].socket);
  });

  test('sends a signed read again for another range, and still notices that the object has changed', async () => {
    const path = `${await s3.folderWith({ a: '0123456789' })}/a`;
    const store = createStore();
    const { version } = await store.head(path);
    const read = async (start, end) => String(await buffer(store.read(path, { range: { start, end }, version })));
    const signatures = new Set();
    s3.inject(({ headers }) => void signatures.add(headers.authorization));
    expect([await read(0, 2), await read(5, 8), await read(9, 20)]).toEqual(['01', '567', '9']);
    expect(signatures.size).toBe(1);
    await store.write(path, 'abcdefghij');
    await expect(read(0, 2)).rejects.toMatchObject({ kind: 'changed' });
  });

  test('does not resume into an object that was replaced', async () => {
    const path = `${await s3.folderWith({ a: 'aaaaaaaa' })}/a`;
    const replaceMidway = async (call) => {
      await FAULTS.stallInBody(call);
      await createStore().write(path, 'bbbbbbbb');
    };
    const afterReplacement = (call) => replaced.then(() => pass(call));
    let replaced = null;
    s3.inject(({ method }) => {
      if (method === 'GET') return replaced ? afterReplacement : (call) => (replaced = replaceMidway(call));
    });
    await expect(buffer(createStore().read(path))).rejects.toMatchObject({ kind: 'changed' });
  });

  test('outlasts a burst of 600 throttled requests', async () => {
    const folder = await s3.folderWith({ a: 'a' });
    let requests = 0;
    s3.inject(() => (requests++ < 600 ? FAULTS.throttle : undefined));
    const store = createStore();
    const objects = await Promise.all(Array.from({ length: 200 }, () => store.get(`${folder}/a`)));
    expect(objects.map(({ body }) => String(body))).toEqual(Array(200).fill('a'));
  });

  describe('with more patience than a test has', () => {
    const withPatience = (milliseconds) => vi.stubEnv('FANJOIN_S3_PATIENCE_MS', String(milliseconds));
    afterEach(() => {
      withPatience(150);
      vi.useRealTimers();
    });

    /** Leaves 16 connections in the pool, all of which then meet this fault. Gives the calls that do. */
    async function spoilPool(path, fault) {
      withPatience(600_000);
      const held = [];
      s3.inject(() => (call) => held.push(call) === 16 && Promise.all(held.map(pass)));
      await Promise.all(Array.from({ length: 16 }, () => createStore().get(path)));
      const struck = [];
      s3.inject((call) => (held.some(({ socket }) => socket === call.socket) ? struck.push(call) && fault : undefined));
      return struck;
    }

    test('one reset connection ends the use of the others', async () => {
      const path = `${await s3.folderWith({ a: 'a' })}/a`;
      const struck = await spoilPool(path, FAULTS.reset);
      expect(String((await createStore().get(path)).body)).toBe('a');
      expect(struck).toHaveLength(1);
    });

    test('no connection is used again after a function has been frozen', async () => {
      const path = `${await s3.folderWith({ a: 'a' })}/a`;
      const struck = await spoilPool(path, FAULTS.stall);
      vi.setSystemTime(Date.now() + 60_000);
      expect(String((await createStore().get(path)).body)).toBe('a');
      expect(struck).toEqual([]);
    });
  });

  test('a read that trickles is overtaken by a second request for the rest', async () => {
    const content = randomBytes(4 * MB);
    const path = `${await s3.folderWith({ a: content })}/a`;
    const calls = [];
    const stillOpen = [];
    const trickle = async ({ response, forward }) => {
      const { status, headers, body } = await forward();
      response.writeHead(status, headers);
      for (let sent = 0; sent < body.length && !response.destroyed; sent += 64 * KB) {
        response.write(body.subarray(sent, sent + 64 * KB));
        await sleep(60);
      }
      response.end();
    };
    s3.inject((call) => (calls.push(call) === 1 ? trickle : void stillOpen.push(!calls[0].socket.destroyed)));
    const range = { start: 0, end: content.length };
    expect((await buffer(createStore().read(path, { range }))).equals(content)).toBe(true);
    expect(stillOpen).toContain(true);
  });

  test.each([
    ['stalls', 8, FAULTS.stall],
    ['arrives, but is never answered', 8, ({ forward }) => forward()],
    ['stalls in one of its parts', 17, FAULTS.stall],
  ])('an upload that %s is overtaken by a second', async (_, megabytes, fault) => {
    const content = randomBytes(megabytes * MB);
    const path = `${await s3.folderWith()}/large`;
    const store = createStore();
    const calls = [];
    const stalled = () => calls.filter(({ url }) => url === calls[0].url);
    let overtook;
    s3.inject((call) => {
      if (call.method !== 'PUT') return undefined;
      if (calls.push(call) === 1) return fault;
      if (stalled()[1] === call) overtook = !calls[0].socket.destroyed;
    });
    expect(await store.write(path, content, { ifVersion: null })).toBe(true);
    expect(overtook).toBe(true);
    expect((await buffer(store.read(path))).equals(content)).toBe(true);
  });

  test('begins an upload again if a late copy of a part has replaced the one that was recorded', async () => {
    const content = randomBytes(17 * MB);
    const path = `${await s3.folderWith()}/large`;
    let completions = 0;
    const isCompletion = ({ method, url }) => method === 'POST' && url.includes('uploadId=');
    s3.inject((call) => (isCompletion(call) && completions++ === 0 ? refuse(400, 'InvalidPart') : undefined));
    expect(await createStore().write(path, content, { ifVersion: null })).toBe(true);
    expect((await buffer(createStore().read(path))).equals(content)).toBe(true);
  });

  test('pays for a requester-pays bucket only when told to, and says how', async () => {
    const folder = await s3.folderWith({ 'a.csv': 'n\n1\n2\n' });
    s3.inject(({ headers }) =>
      headers['x-amz-request-payer'] === 'requester' ? undefined : refuse(403, 'AccessDenied'),
    );
    const args = ['run', '--sql', 'SELECT sum(n) AS n FROM t', '--table', `t=${folder}/`];
    const refused = await fanjoin(args, { env: { FANJOIN_REQUESTER_PAYS: 'other' } });
    expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining('FANJOIN_REQUESTER_PAYS=test') });
    expect(await fanjoin(args, { env: { FANJOIN_REQUESTER_PAYS: 'other,test' } })).toMatchObject({ stdout: 'n\n3\n' });
  });

  test('joins large objects without downloading them', async () => {
    const folder = await s3.folderWith({ a: Buffer.alloc(9 * MB, 'a'), b: Buffer.alloc(9 * MB, 'b') });
    const store = createStore();
    await store.write(`${folder}/joined`, { concat: [`${folder}/a`, `${folder}/b`] });
    expect(store.usage.bytesRead).toBe(0);
    const range = { start: 9 * MB - 1, end: 9 * MB + 1 };
    expect(String(await buffer(store.read(`${folder}/joined`, { range })))).toBe('ab');
  });

  test('finds a bucket in another region, once', async () => {
    const folder = await s3.folderWith();
    const moved = refuse(301, 'PermanentRedirect', { 'x-amz-bucket-region': 'eu-west-1' });
    let redirects = 0;
    s3.inject(({ headers }) => (headers.authorization.includes('/eu-west-1/') ? undefined : ++redirects && moved));
    expect(await createStore().head(`${folder}/a`)).toBeUndefined();
    expect(await createStore().write(`${folder}/a`, 'a')).toBe(true);
    expect(redirects).toBe(1);
    const store = createStore();
    await store.get(`${folder}/a`);
    expect(store.usage.remoteBytes).toBe(1);
  });

  test('tells missing from denied when it may list only a prefix, where S3 answers 403 to both', async () => {
    const folder = await s3.folderWith({ 'open/a': 'a', 'open/locked': 'x', 'shut/b': 'b' });
    const denied = refuse(403, 'AccessDenied');
    s3.inject(({ url }) => async (call) => {
      const prefix = new URL(url, 'http://s3').searchParams.get('prefix');
      const isAllowed = (prefix ?? url).includes('/open/') && (prefix !== null || !url.includes('locked'));
      return isAllowed && (await call.forward()).status !== 404 ? pass(call) : denied(call);
    });
    const store = createStore();
    expect(await store.get(`${folder}/open/none`)).toBeUndefined();
    expect(await store.head(`${folder}/open/none`)).toBeUndefined();
    expect(await store.head(`${folder}/open`)).toBeUndefined();
    await expect(buffer(store.read(`${folder}/open/none`))).rejects.toThrow('does not exist');
    await expect(store.get(`${folder}/open/locked`)).rejects.toThrow(/locked: access is denied.*s3:GetObject/);
    await expect(store.head(`${folder}/shut/b`)).rejects.toThrow(/shut\/b: access is denied.*s3:GetObject/);
    await expect(listed(`${folder}/shut`)).rejects.toThrow(/shut\/: access is denied.*s3:ListBucket/);
    await expect(store.write(`${folder}/shut/c`, 'c')).rejects.toThrow(/shut\/c: access is denied.*s3:PutObject/);
  });

  test('explains an expired token, although the reply to HEAD has no body', async () => {
    s3.inject(() => refuse(400, 'ExpiredToken'));
    await expect(createStore().head('s3://test/a')).rejects.toThrow('credentials were refused (ExpiredToken)');
  });

  const byName = () => process.env.AWS_ENDPOINT_URL.replace('127.0.0.1', 'localhost');
  test.each([
    ['a missing bucket', () => ({}), 's3://none/a', /^Cannot read s3:\/\/none\/a: there is no such bucket at http/],
    ['no credentials', () => ({ AWS_ACCESS_KEY_ID: undefined }), 's3://test/a', /no AWS credentials were found/],
    ['a wrong secret', () => ({ AWS_SECRET_ACCESS_KEY: 'wrong' }), 's3://test/a', /credentials were refused/],
    [
      'a closed port',
      () => ({ AWS_ENDPOINT_URL: LOOPBACK_ONLY.AWS_ENDPOINT_URL }),
      's3://test/a',
      /127.0.0.1:\d+ cannot be reached/,
    ],
    ['no scheme', () => ({ AWS_ENDPOINT_URL: '127.0.0.1:1' }), 's3://test/a', /must start with http:\/\/ or https/],
    ['a host name and no region', () => ({ AWS_ENDPOINT_URL: byName() }), 's3://test/a', /^missing$/],
  ])('says what is the matter, and nothing else, given %s', async (_, settings, path, expected) => {
    const program = `
      const store = (await import('./engine/store/index.ts')).createStore();
      const { message } = await store.head(process.argv[1]).then(() => store.get(process.argv[1])).catch((e) => e) ?? {};
      process.stdout.write(message ?? 'missing');`;
    const { AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_ENDPOINT_URL } = process.env;
    const base = { HOME: folderWith(), AWS_EC2_METADATA_DISABLED: 'true' };
    const env = { ...base, AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_ENDPOINT_URL, ...settings() };
    const args = ['--import', 'tsx', '--input-type=module', '--eval', program, path];
    const [, stdout, stderr] = await new Promise((done) =>
      execFile(process.execPath, args, { env }, (...all) => done(all)),
    );
    expect(stdout).toMatch(expected);
    expect(stderr).toBe('');
  });
});

test('parts cover their sources in order, within the limits of S3', () => {
  const size = fc.oneof(fc.nat(100), fc.nat(20 * MB), fc.nat(GB), fc.constant(100 * GB));
  const source = fc.record({ path: fc.constantFrom('s3://b/k', '/local'), bytes: size });
  const property = fc.property(fc.array(source, { maxLength: 12 }), (sources) => {
    const parts = planParts(sources).map((part) => part.gather ?? [part.copy]);
    const sizes = parts.map((slices) => sum(slices, ({ start, end }) => end - start));
    expect(sizes.length).toBeLessThanOrEqual(10_000);
    expect(sizes.every((bytes, i) => bytes <= 5 * GB && (bytes >= 5 * MB || i === sizes.length - 1))).toBe(true);
    const covered = new Map();
    for (const { source, start, end } of parts.flat())
      if (start === (covered.get(source) ?? 0)) covered.set(source, end);
    expect([...covered]).toEqual(sources.filter(sizeOf).map((each) => [each, each.bytes]));
    expect(sum(sizes, Number)).toBe(sum(sources, sizeOf));
  });
  fc.assert(property, { seed: 2, numRuns: 100 });
});
