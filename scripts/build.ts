import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { build, type Plugin } from 'esbuild';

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

rmSync('dist', { recursive: true, force: true });
await build({
  entryPoints: { index: 'index.ts', cli: 'cli/main.ts', worker: 'statemachine/worker.ts' },
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  external: ['@duckdb/node-bindings', '@aws-sdk/*', 'esbuild', 'minio', 'aws-cdk-lib', 'constructs'],
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
  define: { FANJOIN_BUILD: JSON.stringify(engineBuild()) },
  plugins: [withoutUnusedImports],
  logLevel: 'warning',
});
