import { stringify } from 'yaml';
import { unusedName } from '../engine/formats/column-names.ts';
import type { Discovered, Discovery } from '../engine/tables/discover/discover.ts';
import { formatBytes, formatCount, plural, sum } from '../engine/units.ts';
import { formatTable, textColumns } from './table.ts';

const WIDTH = 200;

/** The tables in a folder, as sections of lines. `typed` spells a path as the user spelled the folder's. */
export function tableList({ tables, others }: Discovery, typed: (path: string) => string): string[][] {
  const named = new Map<string, Discovered>();
  for (const table of tables)
    named.set(
      unusedName(nameOf(table), (name) => named.has(name)),
      table,
    );
  const rows = [...named].map(([name, { paths, format, files, bytes, isLarger }]) => {
    const over = isLarger ? 'over ' : '';
    return [name, format, over + formatCount(files), over + formatBytes(bytes), paths.map(typed).join(', ')];
  });
  const entries = [...named].map(([name, { paths }]) => [
    name,
    paths.length === 1 ? typed(paths[0] ?? '') : paths.map(typed),
  ]);
  const [other] = others;
  const rest =
    other &&
    `${plural(others.length, 'other file')}, ${formatBytes(sum(others, ({ bytes }) => bytes))}, such as ${typed(other.path)}`;
  return [
    [plural(tables.length, 'table')],
    formatTable(textColumns('table', 'format', 'files', 'size', 'path'), rows, WIDTH).split('\n'),
    ...(rest ? [[rest]] : []),
    ...[...named].flatMap(([name, { problem }]) =>
      problem ? [`${name}: ${problem.replace(/(?<=[Tt]ables?[. ])NAME\b/g, name)}`.split('\n')] : [],
    ),
    [
      'In a job file:',
      '',
      ...stringify({ tables: Object.fromEntries(entries) }, { lineWidth: 0 })
        .trimEnd()
        .split('\n'),
    ],
    ['Inspect one of these paths to see its columns and first rows.'],
  ];
}

/** The last word of its path that is no pattern, as SQL takes a name without quotes. */
function nameOf({ paths: [path = ''] }: Discovered): string {
  const words = path
    .replace(/\{[^}]*\}|\[0-9\]|(\.\w+)+$/g, '')
    .split('/')
    .filter((name) => !name.includes('='))
    .map((name) =>
      name
        .toLowerCase()
        .replace(/[^\p{L}\p{N}]+/gu, '_')
        .replace(/^[_\d]+|_+$/g, ''),
    );
  return words.findLast(Boolean) ?? 'data';
}
