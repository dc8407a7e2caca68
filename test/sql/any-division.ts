import { identifier } from '../../engine/duckdb/sql-text.ts';
import { BUCKET } from '../../engine/model/stage.ts';
import { planQuery } from '../../engine/plan/index.ts';

/**
 * Runs a plan inside the reference database, dividing each stage into tasks at random in any way that `Spread` allows.
 * The real scheduler divides a bucket only when it is large, so this is how a few rows can test every adaptation.
 * `scale` makes the tables look that many times larger to the planner, and `settings.shrink` makes its limits smaller.
 */
export async function runInAnyDivision(reference, session, sql, settings, random, scale = 1) {
  const { connection, all } = reference;
  const relations = {};
  for (const name of await reference.tableNames()) {
    const rows = Math.ceil(scale ** random.pick([1, 1, 0.5]) * (1 + random.below(40)));
    const distinct = random.pick([undefined, 6, Math.ceil(rows / 4), rows]);
    const columns = (await reference.describe(name)).map((column) => ({
      ...column,
      distinct,
      clustered: true,
      inferred: false,
    }));
    const hasStatistics = random.chance(75);
    relations[name] = {
      kind: 'table',
      table: { name, columns, estimatedRows: rows, textBytes: rows * 50, hasStatistics },
    };
  }
  const sizes = {};
  const defaults = { strategy: 'auto', fanOut: true, taskBytes: 2 ** 30, clock: new Date().toISOString() };
  const query = { sql, params: {}, relations, sizes, settings: { ...defaults, ...settings } };
  let plan = await planQuery(query, session);
  try {
    // DuckDB's late materialisation fails on a filter by rowid.
    await connection.run("SET disabled_optimizers = 'late_materialization'");
    for (;;) {
      const waiting = plan.stages.filter(({ id }) => !sizes[id]);
      if (waiting.length === 0) break;
      const needs = ({ inputs, after = [] }) => [...after, ...inputs.flatMap(({ from }) => from.stage ?? [])];
      const stage = random.pick(waiting.filter((stage) => needs(stage).every((id) => sizes[id])));
      await runStage(stage, connection, random);
      const [[rows]] = await all(`SELECT count(*)::INTEGER FROM "${stage.id}"`);
      sizes[stage.id] = { rows, bytes: rows * random.pick([1, scale * 50]), largestBucketRows: random.pick([0, 1e6]) };
      sizes[stage.id].values = await valuesOf(stage, all, random);
      if (plan.awaits.includes(stage.id)) plan = await planQuery(query, session);
    }
    const wasted = Object.keys(sizes).filter((id) => !plan.stages.some((stage) => stage.id === id));
    const rows = await reference.textRows(`FROM "${plan.stages.at(-1).id}"`);
    return { columns: plan.columns, rows, plan, wasted };
  } finally {
    const drops = [...plan.stages.map(({ id }) => id), ...Object.keys(sizes)].map(
      (id) => `DROP TABLE IF EXISTS "${id}"`,
    );
    await connection.run([...new Set(drops), 'RESET disabled_optimizers'].join(';'));
  }
}

async function valuesOf({ id, keyColumns = [] }, all, random) {
  const values = {};
  for (const name of keyColumns) {
    const keys = `SELECT DISTINCT ${identifier(name)} AS k FROM "${id}" WHERE k IS NOT NULL`;
    const texts = (await all(`SELECT k::VARCHAR FROM (${keys}) ORDER BY k`)).flat();
    values[name] = texts.length > 0 && random.chance(50) ? { least: texts[0], greatest: texts.at(-1) } : { all: texts };
  }
  return values;
}

async function runStage(stage, connection, random) {
  const columns = [...stage.columns, ...(stage.buckets ? [{ name: BUCKET, type: 'INTEGER' }] : [])];
  const name = (column, index) =>
    identifier(
      columns.findIndex((other) => other.name.toLowerCase() === column.name.toLowerCase()) === index
        ? column.name
        : `repeat ${index}`,
    );
  const definitions = columns.map(
    (column, index) => `${name(column, index)} ${column.type.replaceAll('"NULL"', 'INTEGER')}`,
  );
  const statements = [`CREATE TEMP TABLE "${stage.id}" (${definitions.join(', ')})`];
  for (const shareOf of tasksOf(stage, random)) {
    const views = stage.inputs.map((input) => {
      const { table, columns, predicates = [], prefix, stage } = input.from;
      // A filter may be used to skip any of the rows that fail it.
      const skipping = predicates.map(({ sql }) => ` AND (rowid % 2 = 0 OR ${sql})`).join('');
      const rows = table
        ? `${columns.map(identifier).join(', ')} FROM ${table}`
        : `COLUMNS(lambda c: c <> '${BUCKET}') FROM "${stage}"`;
      return `${identifier(input.name)} AS (SELECT ${rows} WHERE ${shareOf(input)}${skipping}${prefix ? ` AND rowid < ${rowsIn(prefix)}` : ''})`;
    });
    statements.push(
      `INSERT INTO "${stage.id}" ${views.length > 0 ? `WITH ${views.join(', ')}` : ''} FROM (${stage.work.sql})`,
    );
  }
  await connection.run(statements.join(';\n'));
}

/** A longer prefix of a table has more of its rows, and the longest has all. */
function rowsIn(prefix) {
  if (prefix === 'split') return 3;
  return prefix === Number.MAX_SAFE_INTEGER ? prefix : Math.ceil(Math.log10(prefix));
}

/** Each task, as a function from an input to the condition that picks its share. */
function tasksOf({ inputs }, random) {
  const spread = (...kinds) => inputs.filter((input) => kinds.includes(input.spread));
  const shares = (count) => Array.from({ length: count }, (_, share) => `hash(rowid, ${count}) % ${count} = ${share}`);
  const ways = [spread('split'), spread('range'), spread('partition', 'divisible')].filter((some) => some.length > 0);
  if (ways.length > 1) throw new Error('A stage is spread in two ways.');
  if (spread('range').length > 0) {
    // Any division of the keys will do as well as ranges, and this one suits every type.
    const classOf = ({ column }) =>
      `coalesce(hash(${identifier(column)}::VARCHAR) % 2 + if(${identifier(column)} IS NULL, NULL, 0), 2)`;
    const divided = random.pick([undefined, ...spread('range').filter(({ key }) => key.divisible)]);
    return [0, 1, 2].flatMap((keys) =>
      shares(divided ? 2 : 1).map(
        (share) => (input) =>
          input.key
            ? `${classOf(input.key)} = ${keys === 2 && input.key.dropsNulls ? -1 : keys} AND ${input === divided ? share : 'true'}`
            : 'true',
      ),
    );
  }
  if (spread('split').length > 0) {
    return spread('split').flatMap((own) =>
      (own.from.prefix ? ['rowid < 3', 'rowid >= 3'] : shares(2)).map(
        (share) => (input) => (input === own ? share : String(input.spread === 'whole')),
      ),
    );
  }
  if (spread('partition', 'divisible').length === 0) return [() => 'true'];
  const cut = random.below(3);
  return [`<= ${cut}`, `> ${cut}`].flatMap((range) => {
    const divided = random.pick([undefined, ...spread('divisible')]);
    return shares(divided ? 2 : 1).map(
      (share) => (input) =>
        input.spread === 'whole' ? 'true' : `${BUCKET} ${range} AND ${input === divided ? share : 'true'}`,
    );
  });
}
