import type { Session } from '../duckdb/session.ts';
import type { Predicate } from '../model/table.ts';
import type { Wanted } from '../model/wanted.ts';
import type { Bounded } from './bounds.ts';
import { type Field, sqlType, withSqlNames } from './schema.ts';
import type { Range } from './transforms.ts';
import { fromText, textSql } from './values.ts';

/** Every wanted row has a value in one of these ranges in the column. */
export interface Restriction extends Bounded {
  readonly ranges: readonly Range[];
}

/** A row is wanted if it meets all the restrictions of any one of these. */
export type Alternatives = readonly (readonly Restriction[])[];

export const UNRESTRICTED: Alternatives = [[]];

/** What a job's comparisons of these columns with constants say of the rows that it wants. */
export async function restrictionsFrom(
  wanted: Wanted,
  fields: readonly Field[],
  session: Session,
): Promise<Alternatives> {
  const named = new Map(withSqlNames(fields).map((field) => [field.name.toLowerCase(), field]));
  const restrictionOf = async ({ comparison, columns: [name = ''] }: Predicate): Promise<Restriction[]> => {
    const { id = 0, type } = named.get(name.toLowerCase()) ?? {};
    if (!comparison || typeof type !== 'string') return [];
    const { operator, values } = comparison;
    const texts = await exactTexts(values, type, session);
    const constants = texts.flatMap((text) => (text === null ? [] : (fromText(type, text) ?? [])));
    if (constants.length === 0 || constants.length < values.length || constants.includes(Number.NaN)) return [];
    const ranges = constants.map((value) => ({
      min: operator[0] === '<' ? undefined : value,
      max: operator[0] === '>' ? undefined : value,
    }));
    return [{ id, type, ranges }];
  };
  return Promise.all(wanted.map(async (predicates) => (await Promise.all(predicates.map(restrictionOf))).flat()));
}

/** Each constant as a value of the column's type, or NULL where SQL would convert the column to compare them. */
async function exactTexts(constants: readonly string[], type: string, session: Session): Promise<(string | null)[]> {
  const texts = constants.map((constant) => {
    const cast = `TRY_CAST((${constant}) AS ${sqlType(type)})`;
    const keepsOrder =
      type === 'string' ? `typeof(${constant}) = 'VARCHAR'` : `typeof(${constant}) NOT IN ('FLOAT', 'DOUBLE')`;
    return `CASE WHEN ${type === 'double' || keepsOrder} AND ${cast} = (${constant}) THEN ${textSql(cast, type)} END`;
  });
  // A comparison that fails is left to the query, whose message is better.
  const rows = await session.all<{ texts: (string | null)[] }>(`SELECT [${texts.join(', ')}] AS texts`).catch(() => []);
  return rows[0]?.texts ?? [];
}
