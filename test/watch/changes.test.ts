import fc from 'fast-check';
import { expect, test } from 'vitest';
import { checkJob } from '../../engine/job/check.ts';
import { formDecode } from '../../engine/trigger/change.ts';
import { isJobFile, receiptBeside } from '../../engine/trigger/job-files.ts';
import { callsForRun, standingJob, watchedPaths } from '../../engine/trigger/standing-job.ts';
import { windowEnd } from '../../engine/trigger/window.ts';

const SEEDED = { seed: 5, numRuns: 300 };
const standing = (path, waitFor) =>
  standingJob(checkJob({ sql: 'FROM t', tables: { t: path }, output: 'out/' }, 's3://b'), waitFor);

test.each([
  ['in/', undefined, 'in/a b+é%.csv', 'created', true],
  ['in/', undefined, 'in/day=1/a.csv', 'removed', true],
  ['in', undefined, 'input/a.csv', 'created', false],
  ['in/', undefined, 'in/folder/', 'created', false],
  ['in/', undefined, 'in/_temporary/a.csv', 'created', false],
  ['in/*.csv', undefined, 'in/a.txt', 'created', false],
  ['in/', undefined, 'in/_manifest.json', 'created', true],
  ['in/*.csv', undefined, 'in/_manifest.json', 'created', true],
  ['**/*.csv', undefined, 'out/_manifest.json', 'created', false],
  ['in/', '_SUCCESS', 'in/a.csv', 'created', false],
  ['in/', '_SUCCESS', 'in/day=1/_SUCCESS', 'created', true],
  ['in/', '_SUCCESS', 'in/_SUCCESS', 'removed', false],
  ['in', '_SUCCESS', '_SUCCESS', 'created', false],
  ['in/a.csv', { t: 'done' }, 'in/done', 'created', true],
  ['**/*.csv', '_SUCCESS', 'out/_SUCCESS', 'created', false],
])('table %s, waiting for %j: %s %s calls for a run: %s', (table, waitFor, key, kind, expected) => {
  const path = `s3://b/${key}`;
  expect(callsForRun(standing(table, waitFor), { path, kind })).toBe(expected);
  if (expected) expect(watchedPaths(standing(table, waitFor)).some((watched) => path.startsWith(watched))).toBe(true);
});

test('a marker must be a file name, of a table that the job has', () => {
  expect(() => standing('in/', { u: '_SUCCESS' })).toThrow('no table "u"');
  expect(() => standing('in/', 'in/_SUCCESS')).toThrow('is a file name');
});

test('every change comes before the run of its window, and a burst spans few windows', () => {
  fc.assert(
    fc.property(fc.array(fc.nat(100_000)), fc.integer({ min: 1, max: 60 }), (times, seconds) => {
      const ends = times.map((time) => windowEnd(time, seconds * 1000));
      for (const [n, time] of times.entries())
        expect(ends[n] - time).toSatisfy((wait) => wait > 0 && wait <= seconds * 1000);
      expect(new Set(ends).size).toBeLessThanOrEqual(100 / seconds + 1);
    }),
    SEEDED,
  );
});

test("any key survives form encoding, and no job file's receipt is a job file", () => {
  fc.assert(
    fc.property(fc.string({ unit: 'grapheme' }), (name) => {
      expect(formDecode(new URLSearchParams({ k: name }).toString().slice(2))).toBe(name);
      expect(isJobFile('s3://b/jobs/', receiptBeside(`s3://b/jobs/${name}.json`))).toBe(false);
    }),
    SEEDED,
  );
  expect(formDecode('100%.csv')).toBe('100%.csv');
});
