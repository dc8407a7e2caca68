import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import { expect, test } from 'vitest';

const BENEATH = {
  cli: ['statemachine', 'functions', 'engine'],
  cdk: ['statemachine', 'functions', 'engine'],
  statemachine: ['functions', 'engine'],
  functions: ['engine'],
  engine: [],
};

/** Each relative import in a folder's sources: static, dynamic or of types alone. */
function importsIn(folder) {
  const names = readdirSync(folder, { recursive: true }).filter((name) => name.endsWith('.ts'));
  return names.flatMap((name) => {
    const file = join(folder, name);
    const matches = readFileSync(file, 'utf8').matchAll(/\b(?:from|import)\s*\(?\s*'(\.[^']*)'/g);
    return [...matches].map(([, path]) => ({ file, target: join(dirname(file), path) }));
  });
}

test.each(Object.entries(BENEATH))('%s imports only from itself and from what is beneath it', (folder, beneath) => {
  const allowed = [folder, ...beneath, 'package.json'];
  const imports = importsIn(folder);

  expect(imports).not.toEqual([]);
  expect(imports.filter(({ target }) => !allowed.includes(target.split(sep)[0]))).toEqual([]);
});

/** The engine's folders, each of which may import only those before it. */
const ENGINE_LAYERS =
  'model store duckdb formats iceberg tables shuffle sinks job plan audit task receipt schedule trigger'.split(' ');

test('every folder of the engine has its place in the order', () => {
  const folders = readdirSync('engine', { withFileTypes: true }).filter((entry) => entry.isDirectory());

  expect(folders.map(({ name }) => name).sort()).toEqual(ENGINE_LAYERS.toSorted());
});

test.each(ENGINE_LAYERS)('engine/%s imports no folder that comes after it', (folder) => {
  const later = ENGINE_LAYERS.slice(ENGINE_LAYERS.indexOf(folder) + 1);
  const imports = importsIn(join('engine', folder));

  expect(imports).not.toEqual([]);
  expect(imports.filter(({ target }) => later.includes(target.split(sep)[1]))).toEqual([]);
});

test('the helpers at the top of the engine import none of its folders', () => {
  const ofHelpers = importsIn('engine').filter(({ file }) => dirname(file) === 'engine');

  expect(ofHelpers.filter(({ target }) => dirname(target) !== 'engine')).toEqual([]);
});
