import { range } from '../support/rows.ts';
import { COLUMNS } from './every-type.ts';

/**
 * A table is a list of rows. A row is `{ id, region, extra, picks }`, where each pick is the position of a column's
 * value in `COLUMNS`, or null. `extra` is a column that the table gains at some point.
 */
export const lineOf = ({ id, region, extra, picks }) => [id, region, extra, ...picks].join();

export const linesOf = (rows) => rows.map(lineOf).sort();

export function selectOf(rows, { hasExtra, hasFlag }) {
  const cellsOf = ({ id, region, extra, picks, gone }) => [
    `${id}::BIGINT`,
    `${region}::INTEGER`,
    ...COLUMNS.map(({ sql, type }, at) => sql[picks[at]] ?? `NULL::${type}`),
    ...(hasExtra ? [`${extra}::BIGINT`] : []),
    ...(hasFlag ? [Boolean(gone)] : []),
  ];
  const names = ['id', 'region', ...COLUMNS.map(({ name }) => name), hasExtra && 'extra', hasFlag && 'gone'];
  const values = [{ id: -1, region: 0, extra: 0, picks: [] }, ...rows].map((row) => `(${cellsOf(row).join(', ')})`);
  return `FROM (VALUES ${values.join(', ')}) AS given(${names.filter(Boolean).join(', ')}) WHERE id >= 0`;
}

/** The columns of `lineOf`, from the table `t`. A value that is none of its column's gives -1. */
export function positionsSql(hasExtra) {
  const positions = COLUMNS.map(({ name, sql }) => {
    const cases = sql.map((value, position) => `WHEN ${name} IS NOT DISTINCT FROM ${value} THEN ${position}`);
    return `CASE ${cases.join(' ')} WHEN ${name} IS NOT NULL THEN -1 END AS ${name}_at`;
  });
  return `SELECT id, region, ${hasExtra ? '' : 'NULL AS '}extra, ${positions.join(', ')} FROM t`;
}

const POOLS = `pools = {${COLUMNS.map(({ name, python }) => `"${name}": [${python.join(', ')}]`).join(', ')}}`;

/** Python that gives the lines of a table, and those that each filter leaves. */
export function readingPython(filters) {
  return `${POOLS}
def position(name, value):
    same = [at for at, known in enumerate(pools[name]) if known == value or (known != known and value != value)]
    return "" if value is None else (same or [-1])[0]
def scan(*row_filter):
    return opened.scan(*row_filter).to_arrow().to_pylist()
def scan_uuids(row_filter, wanted):
    from pyiceberg.io.pyarrow import ArrowScan
    files = ArrowScan(opened.metadata, opened.io, opened.schema(), AlwaysTrue()).to_table(opened.scan(row_filter).plan_files())
    return [row for row in files.to_pylist() if position("a_uuid", row["a_uuid"]) in wanted]
def lines(rows):
    fixed = lambda row: [row["id"], row["region"], "" if row.get("extra") is None else row["extra"]]
    return sorted(",".join(map(str, fixed(row) + [position(name, row[name]) for name in pools])) for row in rows)
opened = table()
result = [lines(scan()), ${filters.map(({ python }) => `lines(${python})`).join(', ')}]`;
}

export function appendingPython(rows) {
  const cellsOf = ({ id, region, picks }) =>
    [`"id": ${id}`, `"region": ${region}`].concat(
      COLUMNS.map(({ name, python }, at) => {
        const value = python[picks[at]] ?? 'None';
        return `"${name}": ${value}${value.startsWith('UUID') ? '.bytes' : ''}`;
      }),
    );
  return `opened = table()
opened.append(pa.Table.from_pylist([${rows.map((row) => `{${cellsOf(row).join(', ')}}`).join(', ')}], opened.schema().as_arrow()))`;
}

/** A comparison of a column with one of its values, in SQL, in Python and on the model's rows. */
export function randomFilter(random, position) {
  const { name, sql, python, nan } = COLUMNS[position];
  // pyiceberg takes no NaN in a comparison, and misjudges an infinite FLOAT.
  const at = nan < 0 ? random.below(sql.length) : 1 + random.below(nan - 1);
  const [operator, expression, holds] = random.pick([
    ['=', 'EqualTo', (pick) => pick === at],
    ['<=', 'LessThanOrEqual', (pick) => pick <= at],
    ['>', 'GreaterThan', (pick) => pick > at],
  ]);
  const filter = `${expression}("${name}", ${python[at]})`;
  const keeps = ({ picks }) => picks[position] !== null && holds(picks[position]);
  return {
    sql: `${name} ${operator} ${sql[at]}`,
    // pyiceberg prunes files by a UUID, but Arrow cannot then compare two.
    python: name === 'a_uuid' ? `scan_uuids(${filter}, [${[...sql.keys()].filter(holds)}])` : `scan(${filter})`,
    keeps,
    // SQL puts NaN above every number, and Arrow outside their order.
    keepsInPython: (row) => keeps(row) && row.picks[position] !== nan,
  };
}

/** Makes random changes, each with the output keys that ask for it and a function that applies it to the model. */
export class Changes {
  hasExtra = false;
  #lastId = 0;

  constructor(random, partitionOf) {
    this.random = random;
    this.partitionOf = partitionOf;
  }

  row(fixed = {}) {
    const { below } = this.random;
    const picks = COLUMNS.map(({ sql }) => (below(5) === 0 ? null : below(sql.length)));
    return { id: ++this.#lastId, region: below(3), extra: this.hasExtra ? below(100) : null, picks, ...fixed };
  }

  rows(least, fixed) {
    return range(least + this.random.below(4), () => this.row(fixed));
  }

  append() {
    const rows = this.rows(1);
    return { rows, keys: { mode: 'append' }, apply: (table) => [...table, ...rows] };
  }

  overwrite() {
    const rows = this.rows(4);
    return { rows, keys: { mode: 'overwrite' }, apply: () => rows };
  }

  where() {
    const region = this.random.below(3);
    const rows = this.rows(0, { region });
    const apply = (table) => [...table.filter((row) => row.region !== region), ...rows];
    return { rows, keys: { mode: 'overwrite', where: `region = ${region}` }, apply };
  }

  partitions() {
    const rows = this.rows(0);
    const replaced = new Set(rows.map(this.partitionOf));
    const apply = (table) => [...table.filter((row) => !replaced.has(this.partitionOf(row))), ...rows];
    return { rows, keys: { mode: 'overwrite-partitions' }, apply };
  }

  upsert(current) {
    const known = [...new Set(current.map(({ id }) => id))].filter(() => this.random.below(3) === 0);
    const rows = [...known.map((id) => this.row({ id, gone: this.random.below(3) === 0 })), ...this.rows(0)];
    const ids = new Set(rows.map(({ id }) => id));
    const apply = (table) => [...table.filter(({ id }) => !ids.has(id)), ...rows.filter(({ gone }) => !gone)];
    return { rows, hasFlag: true, keys: { mode: 'upsert', key: ['id'], deleteIf: 'gone' }, apply };
  }

  compact() {
    return { compacts: true, apply: (table) => table };
  }

  theirAppend() {
    const rows = this.rows(1, { extra: null });
    return { python: appendingPython(rows), apply: (table) => [...table, ...rows] };
  }

  theirDelete() {
    const region = this.random.below(3);
    const apply = (table) => table.filter((row) => row.region !== region);
    return { python: `table().delete(EqualTo("region", ${region}))`, apply };
  }
}
