import { createHash } from 'node:crypto';

/** A short, stable name for plain data: 128 bits of the SHA-256 of its JSON. */
export function digest(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 32);
}
