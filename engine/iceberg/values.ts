import { decimalOf, sqlType } from './schema.ts';

/**
 * One value of a primitive type, in a form that compares as Iceberg's do. Integers, unscaled decimals, and dates and
 * times counted from 1970 are bigints. Strings are their UTF-8 bytes.
 */
export type Value = bigint | number | boolean | Buffer;

export const HOUR_MICROS = 3_600_000_000n;
export const DAY_MICROS = 24n * HOUR_MICROS;

const FOUR_BYTES = ['int', 'date'];
const EIGHT_BYTES = ['long', 'time', 'timestamp', 'timestamptz'];

export function compareValues(a: Value, b: Value): number {
  return Buffer.isBuffer(a) ? Buffer.compare(a, b as Buffer) : Number(a > b) - Number(a < b);
}

/** From the form of a bound. One that was written before its field was widened is shorter. */
export function fromBytes(type: string, bytes: Buffer): Value {
  const isShort = bytes.length === 4;
  if (FOUR_BYTES.includes(type) || EIGHT_BYTES.includes(type)) {
    return isShort ? BigInt(bytes.readInt32LE()) : bytes.readBigInt64LE();
  }
  if (type === 'float' || type === 'double') return isShort ? bytes.readFloatLE() : bytes.readDoubleLE();
  if (decimalOf(type)) return BigInt.asIntN(bytes.length * 8, BigInt(`0x0${bytes.toString('hex')}`));
  return type === 'boolean' ? bytes[0] !== 0 : bytes;
}

export function toBytes(type: string, value: Value): Buffer {
  if (Buffer.isBuffer(value)) return value;
  if (typeof value === 'boolean') return Buffer.of(Number(value));
  if (typeof value === 'bigint' && decimalOf(type)) return twosComplement(value);
  const bytes = Buffer.alloc(type === 'float' || FOUR_BYTES.includes(type) ? 4 : 8);
  if (type === 'float') bytes.writeFloatLE(Number(value));
  else if (type === 'double') bytes.writeDoubleLE(Number(value));
  else if (bytes.length === 4) bytes.writeInt32LE(Number(value));
  else bytes.writeBigInt64LE(BigInt(value));
  return bytes;
}

/** Big-endian, in as few bytes as will do, but no fewer than `length`. */
export function twosComplement(value: bigint, length = 1): Buffer {
  if (BigInt.asIntN(length * 8, value) !== value) return twosComplement(value, length + 1);
  const digits = BigInt.asUintN(length * 8, value).toString(16);
  return Buffer.from(digits.padStart(length * 2, '0'), 'hex');
}

/** Text that DuckDB casts to the value. */
export function toText(type: string, value: Value): string {
  if (Buffer.isBuffer(value)) {
    if (type === 'string') return value.toString();
    const hex = value.toString('hex');
    return type === 'uuid' ? hex.replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-') : hex.replace(/../g, '\\x$&');
  }
  if (typeof value !== 'bigint') return Object.is(value, -0) ? '-0.0' : String(value);
  if (type === 'date') return dateText(value);
  if (type === 'time') return timeText(value);
  if (type.startsWith('timestamp')) {
    const day = floorDivide(value, DAY_MICROS);
    const date = dateText(day);
    return date.endsWith('infinity') ? date : `${date} ${timeText(value - day * DAY_MICROS)}`;
  }
  const { scale = 0 } = decimalOf(type) ?? {};
  if (scale === 0) return String(value);
  const digits = String(value < 0n ? -value : value).padStart(scale + 1, '0');
  return `${value < 0n ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

/** SQL for the text that `fromText` reads. */
export function textSql(value: string, type: string): string {
  return sqlType(type) === 'BLOB' ? `hex(${value})` : `CAST(${value} AS VARCHAR)`;
}

/** From text as DuckDB prints a value, with binary in hex. Undefined for an infinite date. */
export function fromText(type: string, text: string): Value | undefined {
  if (type === 'string') return Buffer.from(text);
  if (type === 'boolean') return text === '1' || text === 'true';
  if (type === 'int' || type === 'long') return BigInt(text);
  if (type === 'float' || type === 'double') {
    const number = Number(text.replace('inf', 'Infinity'));
    return type === 'float' ? Math.fround(number) : number;
  }
  if (decimalOf(type)) return BigInt(text.replace('.', ''));
  if (type === 'time') return microsOf(text);
  if (type !== 'date' && !type.startsWith('timestamp')) return Buffer.from(text.replaceAll('-', ''), 'hex');
  const [, year, month, day, era] = /^(\d+)-(\d+)-(\d+)( \(BC\))?/.exec(text) ?? [];
  const days = daysOf(era ? 1 - Number(year) : Number(year), Number(month) - 1, Number(day));
  return type === 'date' || days === undefined ? days : days * DAY_MICROS + microsOf(text);
}

/** Since 1970. Months count from 0, and may run past a year. */
export function daysOf(year: number, month: number, day: number): bigint | undefined {
  const milliseconds = new Date(0).setUTCFullYear(year, month, day);
  return Number.isNaN(milliseconds) ? undefined : BigInt(milliseconds / 86_400_000);
}

export function dateOf(days: bigint): Date {
  return new Date(Number(days) * 86_400_000);
}

export function floorDivide(dividend: bigint, divisor: bigint): bigint {
  return dividend / divisor - (dividend % divisor < 0n ? 1n : 0n);
}

function dateText(days: bigint): string {
  const date = dateOf(days);
  if (Number.isNaN(date.getTime())) return days < 0n ? '-infinity' : 'infinity';
  return date.toISOString().replace(/^\+|T.*/g, '');
}

function timeText(micros: bigint): string {
  const [seconds, fraction] = [micros / 1_000_000n, micros % 1_000_000n];
  const units = [seconds / 3600n, (seconds / 60n) % 60n, seconds % 60n];
  return `${units.map((unit) => String(unit).padStart(2, '0')).join(':')}.${String(fraction).padStart(6, '0')}`;
}

function microsOf(text: string): bigint {
  const [, hours, minutes, seconds, fraction = ''] = /(\d+):(\d+):(\d+)(?:\.(\d+))?/.exec(text) ?? [];
  const whole = (Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds);
  return BigInt(whole * 1_000_000 + Number(fraction.padEnd(6, '0')));
}
