/** Random tables, and random queries over them whose answer does not depend on the order of rows. */

const TABLES = ['t0', 't1', 't2', 't3'];
const KEY_TYPES = ['INTEGER', 'BIGINT', 'BIGINT', 'SMALLINT', 'DECIMAL(9, 2)', 'DOUBLE', 'HUGEINT'];
const JOINS = ['INNER', 'INNER', 'LEFT', 'LEFT', 'RIGHT', 'FULL', 'SEMI', 'ANTI'];
const OPERATORS = ['=', '<', '<=', '>', '>=', '<>'];

/** Every table and every generated subquery has these: two numeric keys, a number and a text. */
const COLUMNS = ['k', 'j', 'v', 's'];

export function randomTables({ below, pick, chance }) {
  return TABLES.map((name) => {
    const [nulls, spread] = [pick([0, 15, 15, 40]), pick([3, 5, 9])];
    const maybe = (value) => (chance(nulls) ? 'NULL' : value);
    const row = () =>
      `(${[maybe(below(spread) - 2), maybe(below(4) - 1), maybe(below(20) - 5), maybe(`'${pick(['a', 'b', 'B', 'c,d'])}'`)]})`;
    const rows = Array.from({ length: chance(8) ? below(2) : 4 + below(13) }, row);
    const create = `CREATE OR REPLACE TABLE ${name} (k ${pick(KEY_TYPES)}, j ${pick(KEY_TYPES)}, v INTEGER, s VARCHAR);`;
    return rows.length > 0 ? `${create} INSERT INTO ${name} VALUES ${rows};` : create;
  }).join('\n');
}

export function randomQuery({ below, pick, chance }) {
  let aliases = 0;
  const names = [...TABLES];
  const choose = (...makers) => pick(makers)();
  const several = (most, make) => Array.from({ length: 1 + below(most) }, make);
  const optional = (percent, make) => (chance(percent) ? make() : '');
  const column = (scope, among = ['k', 'k', 'j', 'v']) => `${pick(scope)}.${pick(among)}`;
  const text = (scope) => column(scope, ['s']);
  const number = (scope) =>
    chance(75)
      ? column(scope)
      : choose(
          () => `${column(scope)} + ${below(3)}`,
          () => `coalesce(${column(scope)}, ${below(2)})`,
          () => `abs(${column(scope)})`,
          () => `CASE WHEN ${condition(scope, 0)} THEN ${column(scope)} ELSE 1 END`,
        );

  const equality = (left, right) =>
    chance(15)
      ? `${text(left)} = ${text(right)}`
      : `${number(left)} ${chance(12) ? 'IS NOT DISTINCT FROM' : '='} ${number(right)}`;

  function condition(scope, depth) {
    if (depth > 0 && chance(30)) return subqueryCondition(scope, depth - 1);
    return choose(
      () => `${column(scope)} ${pick(OPERATORS)} ${below(4) - 1}`,
      () => `${column(scope)} ${pick(OPERATORS)} ${below(4) - 1}`,
      () => `${column(scope)} ${pick(OPERATORS)} ${column(scope)}`,
      () => `${column(scope)} IS ${pick(['', 'NOT '])}NULL`,
      () => `${column(scope)} ${pick(['', 'NOT '])}IN (0, 1, ${pick(['-1', '-2', 'NULL'])})`,
      () => `${column(scope)} BETWEEN -1 AND ${below(6)}`,
      () => `${text(scope)} ${pick(OPERATORS)} 'b'`,
      () => `(${condition(scope, depth)} OR ${condition(scope, 0)})`,
    );
  }

  /** A FROM and WHERE, perhaps correlated with `outer`. */
  function inner(outer, depth, mayBeUnequal) {
    const { sql, scope } = relation(depth);
    const conditions = [
      optional(70, () => equality(scope, outer)),
      optional(35, () => condition(scope, depth)),
      optional(mayBeUnequal ? 20 : 0, () => `${column(scope)} ${pick(OPERATORS)} ${column(outer)}`),
    ].filter(Boolean);
    return { scope, sql: `FROM ${sql}${conditions.length > 0 ? ` WHERE ${conditions.join(' AND ')}` : ''}` };
  }

  function scalar(outer, depth) {
    const { sql, scope } = inner(outer, depth, false);
    return chance(80)
      ? `(SELECT ${aggregate(scope)} ${sql})`
      : `(SELECT ${column(scope)} ${sql} ORDER BY 1 ${pick(['ASC', 'DESC'])} LIMIT 1)`;
  }

  function subqueryCondition(outer, depth) {
    if (chance(25)) return `${column(outer)} ${pick(OPERATORS)} ${scalar(outer, depth)}`;
    const { sql, scope } = inner(outer, depth, true);
    const values = `(SELECT ${optional(15, () => 'DISTINCT ')}${column(scope)} ${sql})`;
    return choose(
      () => `${pick(['', 'NOT '])}EXISTS ${values}`,
      () => `${column(outer)} ${pick(['IN', 'NOT IN'])} ${values}`,
      () => `${column(outer)} ${pick(['IN', 'NOT IN', '> ALL', '<= ANY'])} ${values}`,
    );
  }

  function aggregate(scope) {
    const name = pick(['count', 'count', 'sum', 'sum', 'min', 'max', 'median']);
    const call = chance(20) ? 'count(*)' : `${name}(${optional(30, () => 'DISTINCT ')}${number(scope)})`;
    return `${call}${optional(20, () => ` FILTER (WHERE ${condition(scope, 0)})`)}`;
  }

  function relation(depth) {
    const alias = `a${aliases++}`;
    return { sql: `${depth > 0 && chance(25) ? `(${query(depth - 1)})` : pick(names)} ${alias}`, scope: [alias] };
  }

  function joined(depth, joins) {
    if (joins === 0) return relation(depth);
    const onRight = chance(25) ? below(joins) : 0;
    const [left, right, kind] = [joined(depth, joins - 1 - onRight), joined(depth, onRight), pick(JOINS)];
    const both = [...left.scope, ...right.scope];
    const on = [
      chance(92) ? equality(left.scope, right.scope) : `${column(left.scope)} < ${column(right.scope)}`,
      optional(15, () => equality(right.scope, left.scope)),
      optional(30, () => condition(pick([left.scope, right.scope, both]), 0)),
    ].filter(Boolean);
    const how = joins === 1 && chance(20) ? `USING (${pick(['k', 'k, s', 'j'])})` : `ON ${on.join(' AND ')}`;
    const sql = `${left.sql} ${kind} JOIN ${onRight > 0 ? `(${right.sql})` : right.sql} ${how}`;
    return { sql, scope: kind === 'SEMI' || kind === 'ANTI' ? left.scope : both };
  }

  function commaJoined(depth) {
    const parts = [relation(depth), relation(0), relation(0)];
    const [a, b, c] = parts.map(({ scope }) => scope);
    return {
      sql: parts.map(({ sql }) => sql).join(', '),
      scope: [...a, ...b, ...c],
      keys: [equality(a, c), equality(b, c)],
    };
  }

  function select(depth) {
    const { sql, scope, keys = [] } = chance(8) ? commaJoined(depth) : joined(depth, pick([0, 0, 1, 1, 1, 1, 2, 2, 3]));
    const conditions = [...keys, ...(chance(55) ? several(2, () => condition(scope, depth)) : [])];
    const from = `FROM ${sql}${conditions.length > 0 ? ` WHERE ${conditions.join(' AND ')}` : ''}`;
    const list = (...items) => items.map((item, index) => `${item} AS ${COLUMNS[index]}`).join(', ');
    const [key, other, label] = [number(scope), number(scope), text(scope)];
    const window = () =>
      `${pick(['rank()', 'count(*)', `sum(${other})`])} OVER (PARTITION BY ${pick([key, label, `${key}, ${label}`])} ORDER BY ${other})`;
    const groups = () =>
      pick([`${key}, ${label}`, `${label}, ${key}`, `ROLLUP (${key}, ${label})`, `CUBE (${key}, ${label})`, 'ALL']);
    const having = () => optional(25, () => ` HAVING ${aggregate(scope)} ${pick(OPERATORS)} ${below(4)}`);
    return choose(
      () => `SELECT ${list(key, other, number(scope), label)} ${from}`,
      () =>
        `SELECT ${optional(50, () => 'DISTINCT ')}${list(key, other, depth > 0 ? scalar(scope, depth - 1) : 1, label)} ${from}`,
      () => `SELECT ${list(key, aggregate(scope), aggregate(scope), label)} ${from} GROUP BY ${groups()}${having()}`,
      () => `SELECT ${list(key, aggregate(scope), aggregate(scope), `max(${label})`)} ${from} GROUP BY 1${having()}`,
      () =>
        chance(40)
          ? `SELECT ${list(aggregate(scope), aggregate(scope), aggregate(scope), `min(${label})`)} ${from}`
          : `SELECT ${list(key, other, window(), label)} ${from}${optional(30, () => ` QUALIFY ${window()} <= 2`)}`,
    );
  }

  function query(depth) {
    const operation = () => `${pick(['UNION', 'UNION', 'INTERSECT', 'EXCEPT'])}${pick(['', ' ALL'])}`;
    const body = chance(12) ? `(${select(depth)}) ${operation()} (${select(0)})` : select(depth);
    return `${body}${optional(10, () => ` ${orderBy()} LIMIT ${below(9)}${optional(30, () => ' OFFSET 2')}`)}`;
  }

  function orderBy() {
    const start = below(4);
    const direction = () => pick(['', ' DESC', ' NULLS FIRST', ' DESC NULLS FIRST']);
    return `ORDER BY ${COLUMNS.map((_, index) => `${1 + ((start + index) % 4)}${direction()}`).join(', ')}`;
  }

  const cte = optional(12, () => `WITH shared AS (${query(0)}) `);
  if (cte) names.push('shared', 'shared');
  const ordered = chance(15);
  const body = query(pick([0, 0, 0, 1, 1, 1, 1, 2]));
  return { sql: ordered ? `${cte}FROM (${body}) ${orderBy()}` : `${cte}${body}`, ordered };
}
