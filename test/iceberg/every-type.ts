/**
 * A column of each Iceberg type, and some awkward values for it, in SQL and in Python. Those of a primitive type are in
 * rising order, so that a test knows a value by its position and can compare two without reading either.
 */
export const COLUMNS = [
  ['boolean', 'BOOLEAN', ['false', 'False'], ['true', 'True']],
  ['int', 'INTEGER', ['-2147483648'], ['-1'], ['0'], ['2147483647']],
  ['long', 'BIGINT', ['-9223372036854775808'], ['7'], ['9007199254740993'], ['9223372036854775807']],
  ['float', 'FLOAT', ["'-inf'", 'float("-inf")'], ['-1.5'], ['0.0'], ['0.25'], ["'nan'", 'float("nan")']],
  ['double', 'DOUBLE', ['-1e300'], ['0.0'], ['0.1'], ["'inf'", 'float("inf")'], ["'nan'", 'float("nan")']],
  ['price', 'DECIMAL(9,2)', ...['-9999999.99', '-1.29', '0.00', '1.28'].map(decimal)],
  [
    'huge',
    'DECIMAL(38,10)',
    ...['-1234567890123456789012345678.0123456789', '0.0000000001', '5.0000000000'].map(decimal),
  ],
  ['date', 'DATE', ...['0001-01-01', '1969-12-31', '1970-01-01', '9999-12-31'].map(iso('date'))],
  ['time', 'TIME', ...['00:00:00', '12:30:00.000001', '23:59:59.999999'].map(iso('time'))],
  [
    'timestamp',
    'TIMESTAMP',
    ...['1969-12-31 23:59:59.999999', '2026-06-14 00:00:00', '2026-06-15 09:00:00.5'].map(iso('datetime')),
  ],
  [
    'timestamptz',
    'TIMESTAMPTZ',
    ...['1900-01-01 00:00:00+00:00', '2026-06-14 23:59:59.000001+00:00'].map(iso('datetime')),
  ],
  [
    'string',
    'VARCHAR',
    ["''"],
    ["'NULL'"],
    ["'a/b=c'"],
    ["repeat('m', 400)", "'m' * 400"],
    ["'\uFF5E'"],
    ["'\u{1F600}'"],
  ],
  [
    'uuid',
    'UUID',
    ...['00000000', '7fffffff', 'f79c3e09'].map((start) => uuid(`${start}-677c-4bbd-a479-3f349cb785e7`)),
  ],
  ['binary', 'BLOB', ["''", "b''"], ["'\\x00\\xFF'", "b'\\x00\\xff'"], ["'\\x80'", "b'\\x80'"]],
  ['list', 'BIGINT[]', ['[]'], ['[1, NULL]', '[1, None]']],
  ['map', 'MAP(VARCHAR, DATE)', ['MAP {}', '[]'], ["MAP {'a': '2026-01-02'}", "[('a', date(2026, 1, 2))]"]],
  [
    'struct',
    'STRUCT(a INTEGER, b VARCHAR[])',
    ["{'a': NULL, 'b': NULL}", "{'a': None, 'b': None}"],
    ["{'a': 1, 'b': ['x']}"],
  ],
].map(([name, type, ...values]) => ({
  name: `a_${name}`,
  isPrimitive: !['list', 'map', 'struct'].includes(name),
  nan: values.findIndex(([sql]) => sql === "'nan'"),
  sql: values.map(([sql]) => `CAST(${sql} AS ${type})`),
  python: values.map(([sql, python = sql]) => python),
  type,
}));

function decimal(text) {
  return [`'${text}'`, `Decimal('${text}')`];
}

function iso(kind) {
  return (text) => [`'${text}'`, `${kind}.fromisoformat('${text}')`];
}

function uuid(text) {
  return [`'${text}'`, `UUID('${text}')`];
}
