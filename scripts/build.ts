import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type BuildOptions, build, type Plugin } from 'esbuild';
import { licenceNotices } from './licence-notices.ts';

/** Names this build of the engine, so that no other build runs or reuses its tasks. */
function engineBuild(): string {
  const hash = createHash('sha256').update(readFileSync('node_modules/@duckdb/node-api/package.json'));
  for (const name of readdirSync('engine', { recursive: true, encoding: 'utf8' }).sort()) {
    if (name.endsWith('.ts')) hash.update(readFileSync(join('engine', name)));
  }
  return hash.digest('hex').slice(0, 16);
}

/** The local runner imports a Lambda client and a validator that we never call and that triple its load time. */
const withoutUnusedImports: Plugin = {
  name: 'without-unused-imports',
  setup(bundler) {
    bundler.onResolve({ filter: /^(@aws-sdk\/|asl-validator$)/ }, ({ importer, path }) =>
      importer.includes('aws-local-stepfunctions') ? { path, namespace: 'unused' } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: 'unused' }, () => ({ contents: 'module.exports = {}' }));
  },
};

const shared = {
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
  define: { FANJOIN_BUILD: JSON.stringify(engineBuild()) },
  metafile: true,
  logLevel: 'warning',
} satisfies BuildOptions;

/** A folder of bundles, with the licences of the packages in them. */
async function bundle(outdir: string, options: BuildOptions): Promise<void> {
  const { metafile } = await build({ ...options, ...shared, outdir });
  writeFileSync(join(outdir, 'THIRD-PARTY-NOTICES.txt'), licenceNotices(Object.keys(metafile.inputs)));
}

rmSync('dist', { recursive: true, force: true });
await Promise.all([
  bundle('dist', {
    entryPoints: {
      index: 'index.ts',
      cli: 'cli/main.ts',
      worker: 'statemachine/worker.ts',
      cdk: 'cdk/index.ts',
      compile: 'cdk/compile.ts',
    },
    target: 'node20',
    external: ['@duckdb/node-bindings', '@aws-sdk/*', 'esbuild', 'aws-cdk-lib', 'constructs'],
    plugins: [withoutUnusedImports],
  }),
  // What Lambda runs. It brings its own SDK, since the runtime's varies. The construct adds DuckDB's library.
  bundle('dist/functions', {
    entryPoints: ['functions/worker.ts', 'functions/trigger.ts'],
    outExtension: { '.js': '.mjs' },
    target: 'node20',
    external: ['@duckdb/node-bindings', 'esbuild'],
  }),
]);
