import fc from 'fast-check';
import { expect, test } from 'vitest';
import { read } from '../tables/read.ts';
import { ALB, S3_ACCESS } from './samples.ts';

const RUNS = Number(process.env.FANJOIN_READER_RUNS ?? 60);
const SEED = Number(process.env.FANJOIN_READER_SEED ?? 1);

const soup = fc
  .array(fc.constantFrom('a', 'a', ' ', '"', '-', '\\', 'é', '\r'), { maxLength: 4 })
  .map((parts) => parts.join(''));

test.each([
  ['a request', ALB.https, 'GET https://www.example.com:443/ HTTP/1.1'],
  ["a load balancer's user agent", ALB.https, 'curl/7.46.0'],
  ["a bucket's user agent", S3_ACCESS.current, 'S3Console/0.4'],
])('whatever is in %s, both readers give the same rows', { timeout: 3_600_000 }, async (_, line, field) => {
  const agree = async (text) => {
    const log = `${line}\n${line.replace(field, () => text)}\n`;
    const rowsOf = async (content) => (await read({ log: content }, { maxBadRows: 2 })).rows;
    // A line that is no record sends the file to our own parser.
    expect(await rowsOf(log)).toEqual(await rowsOf(`${log}cut short\n`));
  };
  await fc.assert(fc.asyncProperty(soup, agree), { seed: SEED, numRuns: Math.ceil(RUNS / 3) });
});
