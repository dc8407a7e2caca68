import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Architecture } from 'aws-cdk-lib/aws-lambda';
import { Fanjoin } from 'fanjoin/cdk';
import { beforeAll, describe, expect, test } from 'vitest';
import { assetIn, machineOfLibrary, synthesise } from '../aws/support.ts';
import { folderWith } from '../support/files.ts';

const MINUTES = 5 * 60_000;
const LOCATIONS = 'product_id,locations\np1,2\np2,1\np3,1\np4,3\np5,0\n';

// These are the only tests that reach past this machine: npm fetches whatever its cache lacks.
const mayInstall = process.env.CI || process.env.FANJOIN_TEST_INSTALL;
if (!mayInstall) process.stderr.write('Skipping the tests that use the npm registry. Set FANJOIN_TEST_INSTALL=1.\n');

const sh = (cwd, program, ...args) => execFileSync(program, args, { cwd, encoding: 'utf8', stdio: 'pipe' });
const install = (cwd, ...specs) => sh(cwd, 'npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', ...specs);

const APP = `
import { App, Stack } from 'aws-cdk-lib';
import { Fanjoin } from 'fanjoin/cdk';
import type { Receipt } from 'fanjoin';

const app = new App({ outdir: 'cdk.out' });
const joins = new Fanjoin(new Stack(app, 'Consumer'), 'Joins', {
  jobs: { sql: { file: 'left-join/job.yaml', output: 'results/' }, code: { file: 'job.ts', trigger: false } },
});
app.synth();
// @ts-expect-error: the declarations are real types.
export const wrong: Receipt['rows'] = joins.bucket.bucketName;
`;

const CODE = `
import { defineJob, map } from 'fanjoin';
import { shout } from 'shouting';

export default defineJob({
  tables: { users: { path: 'left-join/data/users/', columns: ['id', 'place'] } },
  steps: ({ users }) => map(users, { emits: { id: 'VARCHAR' } }, ({ id }, emit) => emit({ id: shout(id) })),
});
`;

describe.runIf(mayInstall)('installed outside the checkout', () => {
  const repository = folderWith();
  const specs = { git: `git+file://${repository}` };

  // A copy, since packing rebuilds dist/, which other tests are using.
  beforeAll(() => {
    const files = sh('.', 'git', 'ls-files', '--cached', '--others', '--exclude-standard', '-z').split('\0');
    for (const file of files.filter(existsSync)) cpSync(file, join(repository, file));
    const git = (...args) => sh(repository, 'git', '-c', 'user.name=test', '-c', 'user.email=test@localhost', ...args);
    git('init');
    git('add', '.');
    git('commit', '--no-gpg-sign', '--message', 'Copy');
    symlinkSync(resolve('node_modules'), join(repository, 'node_modules'));
    sh(repository, 'npm', 'pack');
    specs.pack = join(
      repository,
      readdirSync(repository).find((name) => name.endsWith('.tgz')),
    );
  }, MINUTES);

  test.each(['pack', 'git'])(
    'from %s, it runs the main job without CDK, and an app synthesises once CDK is added',
    (source) => {
      const consumer = folderWith({
        // `cdk init` makes a CommonJS project.
        'package.json': JSON.stringify({ type: source === 'pack' ? 'commonjs' : 'module' }),
        'app.ts': APP,
        'job.ts': CODE,
        'shouting/package.json': '{ "name": "shouting", "version": "1.0.0" }',
        'shouting/index.js': 'exports.shout = (text) => text.toUpperCase() + "!";',
      });
      cpSync('examples/left-join', join(consumer, 'left-join'), { recursive: true });
      install(consumer, specs[source], './shouting');
      const installed = (path) => join(consumer, 'node_modules', path);
      expect(sh(consumer, installed('.bin/fanjoin'), 'run', 'left-join/job.yaml')).toBe(LOCATIONS);
      expect(sh(consumer, installed('.bin/fanjoin'), 'run', 'job.ts')).toContain('U1!');
      expect(existsSync(installed('aws-cdk-lib'))).toBe(false);
      expect(readFileSync(installed('fanjoin/dist/THIRD-PARTY-NOTICES.txt'), 'utf8')).toContain('commander');

      const { devDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
      install(
        consumer,
        ...['aws-cdk-lib', 'constructs', '@types/node'].map((name) => `${name}@${devDependencies[name]}`),
      );
      const compilerOptions = {
        module: 'nodenext',
        strict: true,
        types: ['node'],
        lib: ['es2023', 'esnext.disposable'],
      };
      writeFileSync(join(consumer, 'tsconfig.json'), JSON.stringify({ compilerOptions, files: ['app.ts'] }));
      sh(consumer, resolve('node_modules/.bin/tsc'));
      sh(consumer, process.execPath, 'app.js');

      const asset = assetIn(join(consumer, 'cdk.out'));
      const [bundle] = readdirSync(join(asset, 'code'));
      expect(readFileSync(join(asset, 'code', bundle), 'utf8')).toContain('toUpperCase');
      expect(existsSync(join(asset, 'node_modules/@duckdb/node-bindings/libduckdb.so'))).toBe(true);
    },
    MINUTES,
  );
});

test.runIf(mayInstall)(
  "for another architecture, synthesis fetches that one's library",
  () => {
    const stack = synthesise((scope) => new Fanjoin(scope, 'Joins', { architecture: Architecture.ARM_64 }), {
      bundle: true,
    });
    expect(machineOfLibrary(stack.assembly.directory)).toEqual(['arm64', 'arm64']);
  },
  MINUTES,
);
