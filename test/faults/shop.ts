import { createStore } from '../../engine/store/index.ts';
import { duck, manifestOf, textOf } from '../sinks/support.ts';

const COLUMNS = { users: ['user_id', 'city'], sales: ['user_id', 'product', 'amount'] };
const JOINED = 'FROM sales LEFT JOIN users USING (user_id)';

/** Every column is text or INTEGER, so that rows compare equal whichever way they come back. */
export const QUERIES = [
  `SELECT product, count(DISTINCT city)::INTEGER AS cities ${JOINED} GROUP BY product`,
  `SELECT product, count(city)::INTEGER AS n, sum(amount)::INTEGER AS total ${JOINED} GROUP BY product`,
  `SELECT product, user_id, city, amount::INTEGER AS amount ${JOINED}`,
  `SELECT product, city, amount::INTEGER AS amount FROM sales JOIN users USING (user_id) ORDER BY ALL LIMIT 9`,
];

/** Repeatable chance: Marsaglia's xorshift. */
export function dice(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1) || 1;
  const below = (limit) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) % limit;
  };
  return { below, pick: (choices) => choices[below(choices.length)] };
}

export function rowsFor(table, count, { below, pick }) {
  const user = () => [`u${below(12)}`, pick(['Oslo', 'Lima', 'Rio,\nBrazil', 'Kyiv'])];
  const sale = () => [`u${below(16)}`, `p${below(5)}`, below(1000)];
  return Array.from({ length: count }, table === 'users' ? user : sale);
}

export function csvOf(table, rows) {
  const field = (value) => (/[,\n]/.test(value) ? `"${value}"` : value);
  return [COLUMNS[table], ...rows].map((row) => `${row.map(field)}\n`).join('');
}

/** `files` holds rows by names such as `sales/a.csv`. */
export function asCsv(files) {
  return Object.fromEntries(Object.entries(files).map(([name, rows]) => [name, csvOf(name.split('/')[0], rows)]));
}

export const tablesIn = (folder) => ({ users: `${folder}/users/`, sales: `${folder}/sales/` });

export const sorted = (rows) => rows.map((row) => JSON.stringify(Object.entries(row).sort())).sort();

/** The answer of one DuckDB that is given the rows themselves, and no file. */
export async function expectedRows(sql, files) {
  const tables = Object.entries(COLUMNS).map(([table, columns]) => {
    const rows = Object.entries(files).flatMap(([name, own]) => (name.startsWith(`${table}/`) ? own : []));
    const values = rows.map((row) => `(${row.map((value) => (typeof value === 'string' ? `'${value}'` : value))})`);
    return `${table}(${columns}) AS (VALUES ${values})`;
  });
  const rows = await duck(`WITH ${tables} SELECT to_json(answer)::VARCHAR FROM (${sql}) AS answer`);
  return sorted(rows.map(([text]) => JSON.parse(text)));
}

/** The rows of a JSON Lines output: one file, or the files that a manifest names. */
export async function publishedRows(path) {
  const lines = async (file) =>
    (await textOf(file))
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  if (await createStore().head(path)) return sorted(await lines(path));
  const rows = [];
  for (const file of (await manifestOf(path)).files) {
    const partition = Object.fromEntries(
      file.path
        .split('/')
        .slice(0, -1)
        .map((folder) => folder.split('=')),
    );
    rows.push(...(await lines(`${path}/${file.path}`)).map((row) => ({ ...row, ...partition })));
  }
  return sorted(rows);
}
