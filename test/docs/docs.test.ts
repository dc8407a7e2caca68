import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import { Role } from 'aws-cdk-lib/aws-iam';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { run } from 'fanjoin';
import { Fanjoin } from 'fanjoin/cdk';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { resourcesOf, synthesise } from '../aws/support.ts';
import { CLI } from '../support/command.ts';
import { folderWith } from '../support/files.ts';
import { sortedLines } from '../support/rows.ts';
import { blocksOf, PAGES } from './pages.ts';

/** Runs shell commands, with `fanjoin` the built one, in a folder that has the examples. */
function shell(commands) {
  const cwd = folderWith();
  cpSync('examples', join(cwd, 'examples'), { recursive: true });
  const script = `set -e; fanjoin() { "${process.execPath}" "${CLI}" "$@"; }\n${commands.replaceAll('npx fanjoin', 'fanjoin')}`;
  return spawnSync('bash', ['-c', script], { cwd, encoding: 'utf8' });
}

test("the README's commands", () => {
  const { status, stdout, stderr } = shell(blocksOf('README.md', 'sh')[2]);
  expect(status, stderr).toBe(0);
  expect(stdout).toContain('city,n\nCA,2\nGA,2\nUT,1\n');
  expect(stdout).toContain('Estimated cost on AWS');
});

test('the job in jobs.md', async () => {
  const folder = folderWith({ 'job.yaml': blocksOf('docs/jobs.md', 'yaml')[0] });
  cpSync('examples/left-join/data', join(folder, 'data'), { recursive: true });
  const { receipt } = await run(join(folder, 'job.yaml'));
  expect(await sortedLines(await run({ sql: 'FROM t', tables: { t: receipt.output } }))).toEqual([
    'p1,2',
    'p2,1',
    'p3,1',
    'p4,3',
    'p5,0',
  ]);
});

test('the audit in receipts.md prints what is shown', () => {
  const [command, ...shown] = blocksOf('docs/receipts.md', 'console')[0].split('\n');
  expect(shell(command.slice(2)).stderr).toContain(shown.join('\n'));
});

test('the params in sql.md', async () => {
  const sales = join(folderWith({ 'sales.csv': 'day,n\n2026-12-01,1\n2026-12-02,2\n' }), 'sales.csv');
  expect(await sortedLines(await run({ ...parse(blocksOf('docs/sql.md', 'yaml')[0]), tables: { sales } }))).toEqual([
    '2026-12-01,1',
  ]);
});

test('the word count and the program in typescript.md', async () => {
  const [job, , program] = blocksOf('docs/typescript.md', 'ts');
  const folder = folderWith({ 'job.ts': job, 'books/a.txt': 'to be or\nnot to be\n', 'sales.csv': 'id\n1\n2\n' });
  expect(await sortedLines(await run(join(folder, 'job.ts')))).toEqual(['be,2', 'not,1', 'or,1', 'to,2']);

  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(resolve('.'), join(folder, 'node_modules/fanjoin'));
  writeFileSync(join(folder, 'main.mjs'), program.replace('s3://shop/sales/', 'sales.csv'));
  expect(execFileSync(process.execPath, ['main.mjs'], { cwd: folder, encoding: 'utf8' })).toContain('[ { n: 2n } ]');
});

const CONSTRUCTS = PAGES.flatMap((page) => blocksOf(page, 'ts').map((block) => [page, block])).filter(([, block]) =>
  block.includes('new Fanjoin('),
);

test.each(CONSTRUCTS)('a construct in %s synthesises', (_, block) => {
  const files = {
    'jobs/sessions.ts': resolve('examples/sessions/job.ts'),
    'clean.yaml': join(folderWith({ 'job.yaml': 'sql: FROM raw\ntables: { raw: raw/ }' }), 'job.yaml'),
    'report.yaml': join(folderWith({ 'job.yaml': 'sql: FROM orders\ntables: { orders: clean/ }' }), 'job.yaml'),
  };
  const code = block.replace(/^import .*/gm, '').replace(/file: '(.*?)'/g, (_, name) => `file: '${files[name]}'`);

  const stack = synthesise((stack) => {
    const analystRole = Role.fromRoleName(stack, 'Analyst', 'analyst');
    const scope = { stack, Fanjoin, Bucket, SnsAction, analystRole, topic: new Topic(stack, 'Topic') };
    new Function(...Object.keys(scope), code)(...Object.values(scope));
  });

  expect(resourcesOf(stack, 'AWS::StepFunctions::StateMachine')).toHaveLength(1);
});
