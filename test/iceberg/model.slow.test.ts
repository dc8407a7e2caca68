import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { compactTable } from '../../engine/sinks/iceberg/compact.ts';
import { createStore } from '../../engine/store/index.ts';
import { GB } from '../../engine/units.ts';
import { FAULTS } from '../faults/proxy.ts';
import { seeded } from '../sql/random.ts';
import { CLI } from '../support/command.ts';
import { folderWith } from '../support/files.ts';
import { hasMinio, useMinio } from '../support/minio.ts';
import { hasPython } from '../support/python.ts';
import { range } from '../support/rows.ts';
import { COLUMNS } from './every-type.ts';
import { Changes, linesOf, positionsSql, randomFilter, readingPython, selectOf } from './model.ts';
import { hasMoto, hasSeaweed, startGlue, startSeaweed } from './servers.ts';
import { read, usePyiceberg, write } from './support.ts';

const SEED = Number(process.env.FANJOIN_SEED ?? 1);
const STEPS = Number(process.env.FANJOIN_ICEBERG_STEPS ?? 20);
const OURS = ['append', 'upsert', 'where', 'partitions', 'compact', 'append', 'upsert', 'overwrite'];
const PRIMITIVES = COLUMNS.filter(({ isPrimitive }) => isPrimitive).length;
const TIMESTAMP = COLUMNS.findIndex(({ name }) => name === 'a_timestamp');

const ask = usePyiceberg();

async function namesIn(folder) {
  const names = [];
  for await (const { path } of createStore().list(folder)) names.push(path.slice(folder.length));
  return names;
}

/** One table under random changes, and the rows that it should have. */
class Trial {
  rows = [];
  #checks = 0;

  constructor(seed, place) {
    this.random = seeded(`${SEED} ${seed}`);
    this.place = place;
    this.changes = new Changes(this.random, place.partitionOf);
  }

  async run() {
    const { changes, random, place } = this;
    const kinds = place.theirs ? [...OURS, 'theirAppend', 'theirAppend', 'theirDelete'] : OURS;
    await this.alone(changes.overwrite());
    for (let step = 0; step < STEPS; step++) {
      if (step === STEPS >> 1) {
        changes.hasExtra = true;
        await this.alone(changes.append());
      }
      // Every kind comes in turn, and what befalls it is chance.
      const change = changes[kinds[step % kinds.length]](this.rows);
      const fate = random.pick(['alone', 'racing', 'racing', 'killed', ...(place.proxy ? ['unanswered'] : [])]);
      const rival = fate === 'racing' && changes[random.pick(kinds)](this.rows);
      await this[fate === 'killed' && change.python ? 'alone' : fate](change, rival);
    }
  }

  job({ rows, hasFlag, keys }) {
    const { address, partitionBy } = this.place;
    const fanOut = this.random.below(2) === 0 && { strategy: 'shuffle', partitions: 2 };
    const output = { ...address, format: 'iceberg', partitionBy, ...keys };
    return { sql: selectOf(rows, { hasExtra: this.changes.hasExtra, hasFlag }), output, ...fanOut };
  }

  async perform(change, keepMs = 0) {
    if (change.python) return ask(change.python, await this.place.forPython());
    if (change.compacts) return compactTable(this.place.address, { keepMs, threads: 1, memoryBytes: GB });
    const { sql, output, ...job } = this.job(change);
    return write(output, sql, {}, job);
  }

  async alone(change) {
    await this.perform(change);
    await this.expectOneOf([change.apply(this.rows)]);
  }

  /** Those that succeed count, in either order. One may fail, as a conflict, and then does not count. */
  async racing(...rivals) {
    const outcomes = await Promise.allSettled(rivals.map((change) => this.perform(change, 60_000)));
    const failures = outcomes.flatMap(({ reason }) => reason?.message ?? []);
    expect(failures.filter((message) => !/has a conflict|CommitFailedException/.test(message))).toEqual([]);
    const winners = rivals.filter((_, position) => outcomes[position].status === 'fulfilled');
    expect(winners).not.toEqual([]);
    const orders = [winners, winners.toReversed()];
    await this.expectOneOf(orders.map((order) => order.reduce((rows, { apply }) => apply(rows), this.rows)));
  }

  /** The commit is made, and its reply is lost. */
  async unanswered(change) {
    const { proxy, isCommit } = this.place;
    let isLost = Boolean(change.python);
    proxy.choose = (call) => {
      if (isLost || !isCommit(call)) return undefined;
      isLost = true;
      return FAULTS.lostReply;
    };
    await this.alone(change);
    await proxy.calm();
  }

  /** The command is killed once it has put a few files in the table's folder. */
  async killed(change) {
    const { folder, address, proxy } = this.place;
    const named = address.catalog ? ['--catalog', address.catalog, '--table', address.table] : [address.path];
    const args = change.compacts
      ? ['compact', ...named, '--keep', '0']
      : ['run', `${folderWith({ 'job.json': JSON.stringify(this.job(change)) })}/job.json`];
    const limit = (await namesIn(folder)).length + 1 + this.random.below(5);
    const command = spawn(process.execPath, [CLI, ...args], { detached: true, stdio: 'ignore' });
    const ended = once(command, 'exit');
    while (command.exitCode === null && (await namesIn(folder)).length < limit) await sleep(5);
    if (command.exitCode === null) process.kill(-command.pid, 'SIGKILL');
    const [status] = await ended;
    expect([0, null]).toContain(status);
    await proxy?.calm();
    await sleep(100);
    await this.expectOneOf([change.apply(this.rows), ...(status === 0 ? [] : [this.rows])]);
  }

  async expectOneOf(tables) {
    const { address, forPython } = this.place;
    const select = positionsSql(this.changes.hasExtra);
    const ours = await read(address, select);
    this.rows = tables.find((rows) => linesOf(rows).join('\n') === ours.join('\n')) ?? tables[0];
    expect(ours).toEqual(linesOf(this.rows));

    const filters = range(PRIMITIVES, (position) => randomFilter(this.random, position));
    const some = [filters[this.#checks % PRIMITIVES], filters[(this.#checks++ + (PRIMITIVES >> 1)) % PRIMITIVES]];
    expect(await read(address, `${select} WHERE ${some[0].sql}`), some[0].sql).toEqual(
      linesOf(this.rows.filter(some[0].keeps)),
    );
    const expected = [this.rows, ...some.map(({ keepsInPython }) => this.rows.filter(keepsInPython))].map(linesOf);
    expect(await ask(readingPython(some), await forPython()), some.map(({ python }) => python).join()).toEqual(
      expected,
    );
  }
}

function inFolder(folder, partitionBy, partitionOf) {
  const forPython = async () => {
    const versions = (await namesIn(`${folder}metadata/`)).map((name) => Number(/^v(\d+)\./.exec(name)?.[1] ?? 0));
    return { file: `${folder}metadata/v${Math.max(...versions)}.metadata.json` };
  };
  return { address: { path: folder }, folder, partitionBy, partitionOf, forPython };
}

const BY_REGION = { partitionBy: ['region'], partitionOf: ({ region }) => region, theirs: true };

describe.runIf(hasPython)(
  'after each random change, fanjoin and pyiceberg read what a model says',
  { timeout: 600_000 },
  () => {
    test('in a folder', async () => {
      const partitionOf = ({ region, picks }) => `${region} ${picks[TIMESTAMP]}`;
      await new Trial(1, inFolder(`${folderWith()}/t/`, ['region', 'day(a_timestamp)'], partitionOf)).run();
    });

    describe.runIf(hasMinio)('on MinIO', () => {
      const minio = useMinio();

      test('by path', async () => {
        const partitionOf = ({ region, id }) => `${region} ${Math.floor(id / 20)}`;
        await new Trial(2, inFolder(`${await minio.folderWith()}/`, ['region', 'truncate(20, id)'], partitionOf)).run();
      });

      test.runIf(hasMoto)("through moto's Glue, with pyiceberg writing too", async ({ onTestFinished }) => {
        const { proxy, stop } = await startGlue();
        onTestFinished(() => [stop(), vi.unstubAllEnvs()]);
        vi.stubEnv('AWS_ENDPOINT_URL_GLUE', proxy.endpoint);
        const where = {
          catalog: { type: 'glue', 'glue.endpoint': proxy.endpoint, 'glue.region': 'us-east-1' },
          table: 'shop.t',
        };
        const location = await minio.folderWith();
        await ask(`catalog().create_namespace("shop", {"location": "${location}"})`, where);

        await new Trial(3, {
          ...BY_REGION,
          address: { catalog: 'glue', table: 'shop.t' },
          folder: `${location}/t/`,
          forPython: () => where,
          proxy,
          isCommit: ({ headers }) => headers['x-amz-target'] === 'AWSGlue.UpdateTable',
        }).run();
      });
    });

    describe.runIf(hasSeaweed)("through SeaweedFS's REST catalog", () => {
      let seaweed;
      beforeAll(async () => {
        seaweed = await startSeaweed();
        vi.stubEnv('AWS_ENDPOINT_URL', seaweed.s3);
        vi.stubEnv('AWS_ENDPOINT_URL_S3TABLES', seaweed.proxy.endpoint);
      });
      afterAll(() => [seaweed?.stop(), vi.unstubAllEnvs()]);

      test('with pyiceberg writing too', async () => {
        const { proxy, s3 } = seaweed;
        const signed = {
          'rest.sigv4-enabled': 'true',
          'rest.signing-name': 's3tables',
          'rest.signing-region': 'us-east-1',
        };
        const where = { catalog: { type: 'rest', uri: proxy.endpoint, ...signed }, table: 'shop.t' };
        await ask(
          `import boto3
boto3.client("s3tables", endpoint_url="${s3}", region_name="us-east-1").create_table_bucket(name="warehouse")
catalog().create_namespace("shop")`,
          where,
        );

        await new Trial(4, {
          ...BY_REGION,
          address: { catalog: proxy.endpoint, table: 'shop.t' },
          folder: 's3://warehouse/shop/t/',
          forPython: () => where,
          proxy,
          isCommit: ({ method }) => method === 'POST',
        }).run();
      });
    });
  },
);
