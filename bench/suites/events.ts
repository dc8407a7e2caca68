import { join } from 'node:path';
import { type DataSet, writeQueries, writeTable } from './data.ts';

const ROWS = { events: 40e6, sessions: 5e6, users: 2e6, products: 100e3 };
const EVENT_FILES = 10;

const QUERIES = {
  'by-country': `SELECT country, count(*) AS n, sum(amount) AS revenue FROM events JOIN users USING (user_id) GROUP BY country`,
  'three-tables': `SELECT country, category, sum(amount) AS revenue
    FROM events JOIN users USING (user_id) JOIN products USING (sku) WHERE kind = 'buy' GROUP BY country, category`,
  'one-plan': `SELECT sku, count(*) AS n FROM events JOIN users USING (user_id) WHERE plan = 'plan 7' GROUP BY sku`,
  'distinct-users': `SELECT category, count(DISTINCT user_id) AS people FROM events JOIN products USING (sku) GROUP BY category`,
  'session-lengths': `SELECT n, count(*) AS sessions FROM (SELECT count(*) AS n FROM events GROUP BY session_id) GROUP BY n`,
  'top-spenders': `SELECT user_id, sum(amount) AS spent FROM events GROUP BY user_id ORDER BY spent DESC, user_id LIMIT 100`,
  'never-bought': `SELECT country, count(*) AS people FROM users u
    WHERE NOT EXISTS (SELECT 1 FROM events e WHERE e.user_id = u.user_id AND kind = 'buy') GROUP BY country`,
};

/** A click stream whose keys are random text, so that no file or row group has a range of them. */
export const events: DataSet = {
  name: 'events',
  async write(folder, { scale, duckdb }) {
    const count = (of: keyof typeof ROWS): number => Math.ceil(ROWS[of] * scale);
    const key = (prefix: string, number: string): string =>
      `'${prefix}-' || lower(hex(hash((${number})::BIGINT, '${prefix}')))`;
    const eventsOf = (file: number): string => {
      const [start, end] = [file, file + 1].map((edge) => Math.round((edge * count('events')) / EVENT_FILES));
      return `SELECT ${key('s', 'visit')} AS session_id, ${key('u', `hash(visit, 2) % ${count('users')}`)} AS user_id,
          ${key('p', `hash(i, 3) % ${count('products')}`)} AS sku, if(hash(i, 4) % 10 = 0, 'buy', 'view') AS kind,
          ((hash(i, 5) % 100000) / 100)::DECIMAL(10, 2) AS amount
        FROM (SELECT i, hash(i, 1) % ${count('sessions')} AS visit FROM range(${start}, ${end}) t(i))`;
    };
    const users = `SELECT ${key('u', 'i')} AS user_id, 'country ' || hash(i, 6) % 200 AS country,
      'plan ' || hash(i, 7) % 50 AS plan FROM range(${count('users')}) t(i)`;
    const products = `SELECT ${key('p', 'i')} AS sku, 'category ' || hash(i, 8) % 50 AS category FROM range(${count('products')}) t(i)`;
    await writeTable(join(folder, 'events'), EVENT_FILES, eventsOf, duckdb);
    await writeTable(join(folder, 'users'), 1, () => users, duckdb);
    await writeTable(join(folder, 'products'), 1, () => products, duckdb);
    writeQueries(folder, QUERIES);
  },
};
