import { causeOf } from '../../duckdb/errors.ts';
import type { Session } from '../../duckdb/session.ts';
import { FanjoinError } from '../../errors.ts';
import type { Column } from '../../model/column.ts';

/** Within a kind a wider type means the same. Across kinds it does not: numbers as text sort otherwise. */
const KINDS = [
  /^(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|DECIMAL\(\d+,\d+\)|FLOAT|DOUBLE)$/,
  /^(DATE|TIMESTAMP[A-Z_ ]*)$/,
  /^(VARCHAR|ENUM\(.*\))$/s,
  /^STRUCT\(.*\)$/s,
  /^MAP\(.*\)$/s,
  /\]$/,
];

export function isSameKind(a: string, b: string): boolean {
  return KINDS.some((kind) => kind.test(a) && kind.test(b));
}

/** SQL that is true if a value comes back unchanged from another type. */
export function survives(value: string, from: string, to: string): string {
  return `TRY_CAST(TRY_CAST(${value} AS ${to}) AS ${from}) IS NOT DISTINCT FROM ${value}`;
}

/** What a column of type `own` may become to take in values of type `other`, best first. The values decide. */
export async function widerTypes(own: string, other: string, session: Session): Promise<string[]> {
  if (!isSameKind(own, other)) return [];
  try {
    const [common] = await session.describe(`SELECT coalesce(NULL::${own}, NULL::${other})`);
    return [...new Set([common?.type ?? other, other])].filter((type) => type !== own);
  } catch (error) {
    if (causeOf(error) !== 'types') throw error;
    return [];
  }
}

export function cannotJoin(own: Column, other: Column, path: string): FanjoinError {
  return new FanjoinError(
    'data',
    `output ${path}, column ${own.name}: it is ${own.type} there and ${other.type} in this result, and no one type holds both as they are.\n` +
      `Make it ${own.type} in the job, or replace the whole output with output.mode: overwrite and no where.`,
  );
}
