import { execSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { DockerImage, FileSystem } from 'aws-cdk-lib';
import { Architecture, Code } from 'aws-cdk-lib/aws-lambda';
import { digest } from '../engine/digest.ts';
import manifest from '../package.json' with { type: 'json' };

const BINDINGS = '@duckdb/node-bindings';
const BINDINGS_VERSION = manifest.dependencies[BINDINGS];

/** The prebuilt handlers, these files, and DuckDB's library for Lambda, whatever machine this is. */
export function functionCode(files: Readonly<Record<string, string>>, architecture: Architecture): Code {
  const handlers = fileURLToPath(new URL('functions', import.meta.url));
  const binary = `${BINDINGS}-linux-${architecture.name === Architecture.ARM_64.name ? 'arm64' : 'x64'}`;
  const tryBundle = (folder: string): true => {
    cpSync(handlers, folder, { recursive: true });
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, name)), { recursive: true });
      writeFileSync(join(folder, name), text);
    }
    // It takes the place of the loader that would choose among platforms.
    const target = join(folder, 'node_modules', BINDINGS);
    copyPackage(binary, target);
    writeFileSync(join(target, 'package.json'), JSON.stringify({ name: BINDINGS, main: 'index.cjs' }));
    writeFileSync(join(target, 'index.cjs'), "module.exports = require('./duckdb.node');\n");
    return true;
  };
  return Code.fromAsset(handlers, {
    assetHash: digest([FileSystem.fingerprint(handlers), files, binary, manifest]),
    // CDK asks for an image, and uses it only if `local` declines, which it never does.
    bundling: { image: DockerImage.fromRegistry('unused'), local: { tryBundle } },
  });
}

function copyPackage(name: string, target: string): void {
  const loader = createRequire(import.meta.url).resolve(BINDINGS);
  const installed = (createRequire(loader).resolve.paths(name) ?? []).map((path) => join(path, name)).find(isWanted);
  if (installed) cpSync(installed, target, { recursive: true, dereference: true });
  else fetchPackage(name, target);
}

function fetchPackage(name: string, target: string): void {
  const staging = mkdtempSync(join(tmpdir(), 'fanjoin-duckdb-'));
  try {
    writeFileSync(join(staging, 'package.json'), JSON.stringify({ dependencies: { [name]: BINDINGS_VERSION } }));
    // The user's own registry settings apply. --force lets npm install a package for another platform.
    if (existsSync('.npmrc')) cpSync('.npmrc', join(staging, '.npmrc'));
    const flags = '--prefix . --force --ignore-scripts --prefer-offline --no-audit --no-fund --loglevel error';
    execSync(`npm install ${flags}`, { cwd: staging, stdio: ['ignore', 'ignore', 'inherit'] });
    cpSync(join(staging, 'node_modules', name), target, { recursive: true });
  } catch (cause) {
    const advice = `Install it beside fanjoin: npm install --force --save-dev ${name}@${BINDINGS_VERSION}`;
    throw new Error(`Lambda needs ${name}, and npm could not fetch it. ${advice}`, { cause });
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}

function isWanted(folder: string): boolean {
  const file = join(folder, 'package.json');
  return existsSync(file) && JSON.parse(readFileSync(file, 'utf8')).version === BINDINGS_VERSION;
}
