// Whatever a page names must exist. There is a test for each thing that is named, so none can pass by checking nothing.
import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { transformSync } from 'esbuild';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { program } from '../../cli/commands.ts';
import { checkJob } from '../../engine/job/check.ts';
import manifest from '../../package.json' with { type: 'json' };
import { blocksOf, PAGES, textOf } from './pages.ts';

const SOURCE_FOLDERS = ['cdk', 'cli', 'engine', 'functions', 'statemachine'];
const TOOL_FOLDERS = ['.ci', 'bench', 'scripts', 'test'];
const REPOSITORY_PATH = new RegExp(
  `\`((?:${[...SOURCE_FOLDERS, ...TOOL_FOLDERS, 'examples'].join('|')})/[\\w./-]+)\``,
  'g',
);

const found = (text, pattern) => [...new Set([...text.matchAll(pattern)].map(([whole, part]) => part ?? whole))];

function variablesIn(folders) {
  const files = folders.flatMap((folder) => readdirSync(folder, { recursive: true, withFileTypes: true }));
  const code = files.filter((file) => file.isFile()).map((file) => textOf(join(file.parentPath, file.name)));
  return found(code.join('\n'), /(?:process\.env\.|\$\{)(FANJOIN_\w+)/g);
}

const PRODUCT_VARIABLES = variablesIn(SOURCE_FOLDERS);
const TOOL_VARIABLES = variablesIn(TOOL_FOLDERS);

function anchorsOf(page) {
  return found(textOf(page), /^#+ (.*)/gm).map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

/** Each kind of reference: how to find those of a page, and what must hold of one. */
const KINDS = {
  'the link leads to a file, and to a heading in it': {
    find: (page) => found(textOf(page), /\]\((?!https?:)([^)]+)\)/g),
    check(link, page) {
      const [file, anchor] = link.split('#');
      const target = file ? join(dirname(page), file) : page;
      expect(existsSync(target)).toBe(true);
      if (anchor) expect(anchorsOf(target)).toContain(anchor);
    },
  },
  'the path is in the repository': {
    find: (page) => found(textOf(page), REPOSITORY_PATH),
    check: (path) => expect(existsSync(path)).toBe(true),
  },
  'the YAML is a job, or part of one': {
    find: (page) => blocksOf(page, 'yaml'),
    check(block) {
      const keys = parse(block, { uniqueKeys: false });
      expect(() => checkJob(keys.steps ? keys : { sql: 'SELECT 1', ...keys }, '/')).not.toThrow();
    },
  },
  'the TypeScript parses': {
    find: (page) => blocksOf(page, 'ts'),
    check: (block) => expect(() => transformSync(block, { loader: 'ts' })).not.toThrow(),
  },
  'the command has these flags': {
    find: (page) => [
      ...found(blocksOf(page, 'sh|console').join('').replaceAll('\\\n', ''), /(?:^|\$ |npx |\| )fanjoin (\w.*)/gm),
      ...found(textOf(page), /`fanjoin (\w[^`]*)`/g),
    ],
    check(line) {
      const [name, ...words] = line
        .replace(/"[^"]*"|'[^']*'/g, 'text')
        .replace(/ [#|].*/, '')
        .split(/\s+/);
      const command = program().commands.find((each) => each.name() === name);
      const known = command.options.flatMap(({ short, long }) => [short, long]);
      expect(words.filter((word) => /^--?[a-z]/.test(word) && !known.includes(word))).toEqual([]);
    },
  },
  'npm has the script': {
    find: (page) => found(textOf(page), /npm run ([\w:-]+)/g),
    check: (script) => expect(Object.keys(manifest.scripts)).toContain(script),
  },
  'the variable is read': {
    find: (page) => found(textOf(page), /FANJOIN_\w+/g),
    check: (name) => expect([...PRODUCT_VARIABLES, ...TOOL_VARIABLES]).toContain(name),
  },
};

describe.each(Object.entries(KINDS))('%s', (_, { find, check }) => {
  const references = PAGES.flatMap((page) => find(page).map((reference) => [page, reference]));
  test.each(references)('%s: %s', (page, reference) => check(reference, page));
});

test.each(TOOL_VARIABLES)('docs/testing.md names %s', (name) => {
  expect(found(textOf('docs/testing.md'), /FANJOIN_\w+/g)).toContain(name);
});
