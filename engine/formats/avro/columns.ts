import { identifier } from '../../duckdb/sql-text.ts';

/** How an Avro schema's values reach DuckDB: as JSON, with text wherever a JSON number would lose something. */
export interface Mapping {
  readonly type: string;
  /** Given a value as avsc decodes it. */
  json(value: never): string;
}

interface Schema {
  readonly type: Written;
  readonly name?: string;
  readonly namespace?: string;
  readonly logicalType?: string;
  readonly precision?: number;
  readonly scale?: number;
  readonly items?: Written;
  readonly values?: Written;
  readonly fields?: readonly AvroField[];
}

export interface AvroField {
  readonly name: string;
  readonly type: Written;
}

type Written = string | Schema | readonly Written[];

const DAY_MS = 86_400_000;
const MAX_DECIMAL_DIGITS = 38;

const TEXT: Mapping = { type: 'VARCHAR', json: (value: string) => JSON.stringify(value) };
const BLOB: Mapping = { type: 'BLOB', json: (value: Buffer) => `"${value.toString('hex').replace(/../g, '\\\\x$&')}"` };
const floating = (type: string): Mapping => ({
  type,
  json: (value: number) => (Number.isFinite(value) ? `${value}` : `"${value}"`),
});

const PRIMITIVES = new Map<unknown, Mapping>([
  ['null', { type: 'INTEGER', json: () => 'null' }],
  ['boolean', { type: 'BOOLEAN', json: String }],
  ['int', { type: 'INTEGER', json: String }],
  ['long', { type: 'BIGINT', json: String }],
  ['float', floating('FLOAT')],
  ['double', floating('DOUBLE')],
  ['string', TEXT],
  ['enum', TEXT],
  ['bytes', BLOB],
  ['fixed', BLOB],
]);

/** By logical type and the type that stores it. Any other is read as what stores it, as the specification says. */
const LOGICAL = new Map<string, Mapping>([
  ['date int', { type: 'DATE', json: (days: number) => `"${printInstant(days * DAY_MS).slice(0, -9)}"` }],
  ['time-millis int', ticks('TIME', 3)],
  ['time-micros long', ticks('TIME', 6)],
  ['timestamp-millis long', ticks('TIMESTAMPTZ', 3)],
  ['timestamp-micros long', ticks('TIMESTAMPTZ', 6)],
  ['timestamp-nanos long', ticks('TIMESTAMP_NS', 9)],
  ['local-timestamp-millis long', ticks('TIMESTAMP', 3)],
  ['local-timestamp-micros long', ticks('TIMESTAMP', 6)],
  ['local-timestamp-nanos long', ticks('TIMESTAMP_NS', 9)],
  ['uuid string', { ...TEXT, type: 'UUID' }],
  ['uuid fixed', { type: 'UUID', json: (value: Buffer) => `"${value.toString('hex')}"` }],
]);

/** What no SQL type fits, such as a union of several types or a record that holds itself, is JSON text. */
const ANYTHING: Mapping = {
  type: 'VARCHAR',
  json(value: unknown) {
    const plain = unwrapped(value);
    return plain === null ? 'null' : JSON.stringify(typeof plain === 'string' ? plain : anyJson(plain));
  },
};

/** Each field of a record, with its mapping. */
export function mapFields(record: unknown): (Mapping & { readonly name: string })[] {
  const named = new Map<string, Mapping>();
  const fullName = (name = '', namespace = ''): string =>
    name.includes('.') || !namespace ? name : `${namespace}.${name}`;

  const fieldsOf = (schema: Schema, name: string): (Mapping & { name: string })[] => {
    // Until its fields are known, a mention of it is of itself.
    named.set(name, ANYTHING);
    const namespace = name.slice(0, Math.max(0, name.lastIndexOf('.')));
    return (schema.fields ?? []).map((field) => ({ ...map(field.type, namespace), name: field.name }));
  };

  const map = (written: Written, namespace: string): Mapping => {
    if (typeof written === 'string')
      return PRIMITIVES.get(written) ?? named.get(fullName(written, namespace)) ?? named.get(written) ?? ANYTHING;
    if (Array.isArray(written))
      return union(written.filter((branch) => branch !== 'null').map((branch) => map(branch, namespace)));
    const schema = written as Schema;
    const name = fullName(schema.name, schema.namespace ?? namespace);
    const mapping = schema.fields ? struct(fieldsOf(schema, name)) : mapUnnamed(schema, namespace);
    if (schema.name) named.set(name, mapping);
    return mapping;
  };

  const mapUnnamed = (schema: Schema, namespace: string): Mapping => {
    if (schema.items) return list(map(schema.items, namespace));
    if (schema.values) return dictionary(map(schema.values, namespace));
    if (schema.logicalType === 'decimal' && PRIMITIVES.get(schema.type) === BLOB) return decimal(schema);
    return LOGICAL.get(`${schema.logicalType} ${schema.type}`) ?? map(schema.type, namespace);
  };

  const schema = record as Schema;
  return fieldsOf(schema, fullName(schema.name, schema.namespace));
}

function union(branches: readonly Mapping[]): Mapping {
  const [only = ANYTHING, another] = branches;
  const types = branches
    .map(({ type }) => type)
    .sort()
    .join();
  const wider = { 'BIGINT,INTEGER': 'long', 'DOUBLE,FLOAT': 'double' }[types];
  const { type, json } = another ? (PRIMITIVES.get(wider) ?? ANYTHING) : only;
  return { type, json: (value) => (value === null ? 'null' : json((another ? unwrapped(value) : value) as never)) };
}

function struct(fields: readonly (Mapping & { readonly name: string })[]): Mapping {
  if (fields.length === 0) return ANYTHING;
  return {
    type: `STRUCT(${fields.map(({ name, type }) => `${identifier(name)} ${type}`).join(', ')})`,
    json: (record) => `{${fields.map(({ name, json }) => `${JSON.stringify(name)}:${json(record[name])}`)}}`,
  };
}

function list({ type, json }: Mapping): Mapping {
  return { type: `${type}[]`, json: (items: never[]) => `[${items.map((item) => json(item))}]` };
}

function dictionary({ type, json }: Mapping): Mapping {
  const pair = ([key, value]: [string, never]): string => `${JSON.stringify(key)}:${json(value)}`;
  return { type: `MAP(VARCHAR, ${type})`, json: (map: Record<string, never>) => `{${Object.entries(map).map(pair)}}` };
}

function decimal({ precision = MAX_DECIMAL_DIGITS, scale = 0 }: Schema): Mapping {
  return {
    type: precision > MAX_DECIMAL_DIGITS ? 'VARCHAR' : `DECIMAL(${Number(precision)},${Number(scale)})`,
    json(bytes: Buffer) {
      const unscaled = BigInt.asIntN(bytes.length * 8, BigInt(`0x0${bytes.toString('hex')}`));
      const digits = String(unscaled < 0 ? -unscaled : unscaled).padStart(scale + 1, '0');
      const point = digits.length - scale;
      return `"${unscaled < 0 ? '-' : ''}${digits.slice(0, point)}${scale > 0 ? '.' : ''}${digits.slice(point)}"`;
    },
  };
}

/** Fractions of a second since midnight, or since 1970 in UTC. */
function ticks(type: string, scale: number): Mapping {
  const perSecond = 10n ** BigInt(scale);
  return {
    type,
    json(value: number | bigint) {
      const fraction = ((BigInt(value) % perSecond) + perSecond) % perSecond;
      const instant = printInstant(Number((BigInt(value) - fraction) / perSecond) * 1000);
      return `"${type === 'TIME' ? instant.slice(-8) : instant}.${String(fraction).padStart(scale, '0')}"`;
    },
  };
}

/** To the second, with a year of any length as DuckDB reads it. */
function printInstant(milliseconds: number): string {
  return new Date(milliseconds).toISOString().slice(0, -5).replace('+', '');
}

/** avsc wraps the value of a union whose branches look alike in JavaScript. */
function unwrapped(value: unknown): unknown {
  const { unwrap } = (value ?? {}) as { unwrap?: unknown };
  return typeof unwrap === 'function' ? unwrap.call(value) : value;
}

function anyJson(wrapped: unknown): string {
  const value = unwrapped(wrapped);
  if (typeof value === 'bigint') return String(value);
  if (Buffer.isBuffer(value)) return JSON.stringify(value.toString('latin1'));
  if (Array.isArray(value)) return `[${value.map(anyJson)}]`;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  return `{${Object.entries(value).map(([key, member]) => `${JSON.stringify(key)}:${anyJson(member)}`)}}`;
}
