import { inspect } from 'node:util';
import { DuckDBDecimalValue, type DuckDBValueConverter, type JS, JSDuckDBValueConverter } from '@duckdb/node-api';

const NANOSECONDS_PER_MS = 1_000_000n;
/** A number holds any decimal of this many digits. */
const SAFE_DIGITS = 15;

/** A DECIMAL that a `number` would round. It prints with every digit, and in arithmetic it is the nearest number. */
export class PreciseNumber extends Number {
  readonly digits: string;

  constructor(digits: string) {
    super(digits);
    this.digits = digits;
  }

  override toString(): string {
    return this.digits;
  }

  override toLocaleString(locales?: Intl.LocalesArgument, options?: Intl.NumberFormatOptions): string {
    return new Intl.NumberFormat(locales, options).format(this.digits as `${number}`);
  }

  override toFixed(places = 0): string {
    const options = { useGrouping: false, minimumFractionDigits: places, maximumFractionDigits: places };
    return this.toLocaleString('en-US', options);
  }

  toJSON(): string {
    return this.digits;
  }

  [inspect.custom](): string {
    return this.digits;
  }
}

/** A TIMESTAMP that is not a whole millisecond. It is a `Date` that prints with every digit. */
export class PreciseDate extends Date {
  /** Past `getTime()`, from 1 to 999,999. */
  readonly nanoseconds: number;

  constructor(milliseconds: number, nanoseconds: number) {
    super(milliseconds);
    this.nanoseconds = nanoseconds;
  }

  override toISOString(): string {
    const digits = String(this.nanoseconds).padStart(6, '0').replace(/000$/, '');
    return super.toISOString().replace('Z', `${digits}Z`);
  }

  override toString(): string {
    return this.toISOString();
  }

  [inspect.custom](): string {
    return this.toISOString();
  }
}

/** DuckDB's own conversion to JavaScript, at any depth, but for the values that it would round or cut. */
export const exactConverter: DuckDBValueConverter<JS> = (value, type, converter) => {
  if (value instanceof DuckDBDecimalValue) return decimalOf(String(value)) as JS;
  const converted = JSDuckDBValueConverter(value, type, converter);
  return converted instanceof Date ? withRemainder(converted, nanosecondsOf(value as object)) : converted;
};

/** Zero for the types that count in milliseconds or more. */
function nanosecondsOf({ micros = 0n, nanos = micros * 1000n }: { micros?: bigint; nanos?: bigint }): bigint {
  return nanos;
}

function decimalOf(digits: string): number | PreciseNumber {
  const number = Number(digits);
  const isExact = digits.length <= SAFE_DIGITS || significant(String(number)) === significant(digits);
  return isExact ? number : new PreciseNumber(digits);
}

/** The digits of a number without its sign, point, exponent and outer zeros. */
function significant(text: string): string {
  return text.replace(/e.*|\D/g, '').replace(/^0+|0+$/g, '');
}

function withRemainder(date: Date, nanoseconds: bigint): Date {
  const remainder = nanoseconds % NANOSECONDS_PER_MS;
  if (remainder === 0n) return date;
  // Before 1970 the date was cut towards the later millisecond.
  return remainder > 0n
    ? new PreciseDate(date.getTime(), Number(remainder))
    : new PreciseDate(date.getTime() - 1, Number(remainder + NANOSECONDS_PER_MS));
}
