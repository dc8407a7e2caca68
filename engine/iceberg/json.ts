import { isInteger, isSafeNumber, parse, stringify } from 'lossless-json';

/** JSON in which every snapshot id, and any other integer that a double cannot hold, is a bigint. */
export function parseJson(text: string): unknown {
  return parse(
    text,
    (key, value) => (typeof value === 'number' && key.endsWith('snapshot-id') ? BigInt(value) : value),
    (digits) => (isInteger(digits) && !isSafeNumber(digits) ? BigInt(digits) : Number(digits)),
  );
}

export function jsonText(value: object): string {
  return stringify(value) as string;
}
