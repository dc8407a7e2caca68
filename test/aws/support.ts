import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { App, Stack } from 'aws-cdk-lib';
import { folderWith } from '../support/files.ts';

/** Synthesises a stack. Without `bundle`, the functions' code is left out, which is quicker. */
export function synthesise(build, { bundle = false, context = {} } = {}) {
  const skipping = bundle ? {} : { 'aws:cdk:bundling-stacks': [] };
  const app = new App({ outdir: folderWith(), context: { ...skipping, ...context } });
  const stack = new Stack(app, 'Test');
  build(stack, app);
  return app.synth().getStackByName('Test');
}

export function resourcesOf({ template }, type) {
  return Object.values(template.Resources).filter(({ Type }) => Type === type);
}

export function assetIn(assembly) {
  return join(
    assembly,
    readdirSync(assembly).find((name) => name.startsWith('asset.')),
  );
}

/** What DuckDB's two files in the functions' asset were built for, by their ELF headers. */
export function machineOfLibrary(assembly) {
  return ['duckdb.node', 'libduckdb.so'].map((name) => {
    const file = readFileSync(join(assetIn(assembly), 'node_modules/@duckdb/node-bindings', name));
    return file.toString('latin1', 1, 4) === 'ELF' && { 62: 'x86-64', 183: 'arm64' }[file.readUInt16LE(18)];
  });
}
