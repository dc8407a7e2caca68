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
