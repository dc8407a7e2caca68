import { readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { run } from 'fanjoin';
import { describe, expect, test } from 'vitest';
import { createStore } from '../../engine/store/index.ts';
import { fanjoin } from '../support/command.ts';
import { folderWith } from '../support/files.ts';
import { hasMinio, useMinio } from '../support/minio.ts';
import { sortedLines } from '../support/rows.ts';
import { blocksOf } from './pages.ts';

const PAGE = 'docs/daily.md';
const FILES = Object.fromEntries(
  readdirSync('examples/daily', { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name))
    .filter((path) => !path.includes('/results/'))
    .map((path) => [relative('examples/daily', path), readFileSync(path, 'utf8')]),
);

/** Types the page's commands, with the example in this folder. */
async function followThePage(folder) {
  const statuses = [];
  for (const entry of blocksOf(PAGE, 'console').join('').split(/^\$ /m).slice(1)) {
    const [command, ...shown] = entry.split('\n');
    const [program, ...words] = command.match(/"[^"]*"|\S+/g).map((word) => word.replaceAll('"', ''));
    if (program === 'cp') {
      await createStore().write(`${folder}/${words[1]}${words[0].split('/')[1]}`, FILES[words[0]]);
      continue;
    }
    const { status, stdout, stderr } = await fanjoin(
      words.map((word) => word.replace(/job\.yaml|results\//, `${folder}/$&`)),
    );
    expect(stdout + stderr, command).toContain(shown.join('\n'));
    statuses.push(status);
  }
  expect(statuses).toEqual([0, 0, 3, 0, 0, 3]);
  const sql = 'SELECT day, count(*), sum(amount) FROM sales GROUP BY day';
  expect(await sortedLines(await run({ sql, tables: { sales: `${folder}/results/sales/` } }))).toEqual([
    '2026-06-01,3,40.75',
    '2026-06-02,3,50.50',
    '2026-06-03,2,14.75',
  ]);
}

test("the page shows the example's job", () => expect(blocksOf(PAGE, 'yaml')).toEqual([FILES['job.yaml']]));

test('the daily pipeline, on a folder', () => followThePage(folderWith(FILES)));

describe.runIf(hasMinio)('on MinIO', () => {
  const minio = useMinio();
  test('the daily pipeline', async () => followThePage(await minio.folderWith(FILES)));
});
