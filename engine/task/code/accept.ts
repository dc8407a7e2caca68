import { decimalOf } from '../../model/code-values.ts';

/** What `emit` takes for a type. */
export interface Acceptor {
  /** Finishes the sentence "It must be ...". */
  readonly wanted: string;
  /** The value as its vector holds it, or undefined if that would change it. */
  accept(value: unknown): unknown;
}

const DAY = /^\d{4}-\d\d-\d\d$/;
const INSTANT = /^(\d{4}-\d\d-\d\d)[T ]([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,6})?Z?$/;
const ENDLESS = /^-?infinity$/;
const WHOLE = 'or a whole number of at most 2 ** 53';

const ACCEPTORS: Record<string, Acceptor> = {
  VARCHAR: { wanted: 'a string', accept: (value) => (typeof value === 'string' ? value : undefined) },
  BOOLEAN: { wanted: 'true or false', accept: (value) => (typeof value === 'boolean' ? Number(value) : undefined) },
  DOUBLE: { wanted: 'a number', accept: (value) => (typeof value === 'number' ? value : undefined) },
  INTEGER: {
    wanted: 'a whole number that fits in 32 bits',
    accept: (value) => (typeof value === 'number' && (value | 0) === value ? value : undefined),
  },
  BIGINT: { wanted: `a bigint that fits in 64 bits, ${WHOLE}`, accept: (value) => integer(value, 64) },
  HUGEINT: { wanted: `a bigint that fits in 128 bits, ${WHOLE}`, accept: (value) => integer(value, 128)?.toString() },
  DATE: {
    wanted: "a string such as '2026-12-01'",
    accept: (value) => (typeof value === 'string' && (isDay(value) || ENDLESS.test(value)) ? value : undefined),
  },
  TIMESTAMP: {
    wanted: "a Date, or a string in UTC such as '2026-12-01T09:15:02.123456Z'",
    accept(value) {
      const text = value instanceof Date ? value.toJSON() : value;
      return typeof text === 'string' && (isDay(INSTANT.exec(text)?.[1] ?? '') || ENDLESS.test(text))
        ? text
        : undefined;
    },
  },
};

export function acceptorOf(type: string): Acceptor {
  const decimal = decimalOf(type);
  return decimal ? decimalAcceptor(decimal.width - decimal.scale, decimal.scale) : (ACCEPTORS[type] as Acceptor);
}

function decimalAcceptor(before: number, after: number): Acceptor {
  const fits = new RegExp(`^[-+]?(?=\\.?\\d)0*\\d{0,${before}}(\\.\\d{0,${after}}0*)?$`);
  return {
    wanted: `a string or number with at most ${before} digits before the point and ${after} after it`,
    accept(value) {
      const isExact =
        typeof value === 'number' ? Math.abs(value) <= Number.MAX_SAFE_INTEGER : typeof value === 'bigint';
      const text = isExact ? String(value) : value;
      return typeof text === 'string' && fits.test(text) ? text : undefined;
    },
  };
}

function integer(value: unknown, bits: number): bigint | undefined {
  if (typeof value === 'bigint') return BigInt.asIntN(bits, value) === value ? value : undefined;
  return Number.isSafeInteger(value) ? BigInt(value as number) : undefined;
}

function isDay(text: string): boolean {
  // JavaScript takes 30 February for a day in March.
  return DAY.test(text) && new Date(text).getUTCDate() === Number(text.slice(8));
}
