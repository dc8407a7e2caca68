import type { Column } from '../model/column.ts';

export function identifier(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/** A string as an SQL constant. NUL cannot stand in SQL text, so it is spelled as a call. */
export function literal(text: string): string {
  const quoted = `'${text.replaceAll("'", "''")}'`;
  return text.includes('\0') ? `(${quoted.replaceAll('\0', "' || chr(0) || '")})` : quoted;
}

export function literalList(texts: readonly string[]): string {
  return `[${texts.map(literal).join(', ')}]`;
}

/** The view is bound only when it is used, since binding opens its files. */
export function createView(name: string, query: string): string {
  return `CREATE OR REPLACE TEMP VIEW ${identifier(name)} WITH (DEFER_BINDING) AS ${query}`;
}

/** A query with these columns and no rows. */
export function emptyRelation(columns: readonly Column[]): string {
  return `SELECT ${columns.map(({ name, type }) => `NULL::${type} AS ${identifier(name)}`).join(', ')} WHERE false`;
}

/** A type in which each one that `names` matches, at any depth, has given way to its stand-in. */
export function replaceTypes(type: string, names: RegExp, standIn: (name: string) => string): string {
  // Quoted names and ENUM labels are passed over, and a field's name is followed by a space.
  const pattern = new RegExp(`"[^"]*"|'[^']*'|\\b(${names.source})(?=[,)[]|$)`, 'g');
  return type.replace(pattern, (match, name?: string) => (name === undefined ? match : standIn(name)));
}

/** Whether a type is one of these, or has one inside it. */
export function containsType(type: string, names: RegExp): boolean {
  return replaceTypes(type, names, () => '') !== type;
}

/** A printed number, date or timestamp as a DOUBLE that is in the same order. NULL for any other text. */
export function ordinalSql(text: string): string {
  return `coalesce(TRY_CAST(${text} AS DOUBLE), epoch(TRY_CAST(${text} AS TIMESTAMP)))`;
}

/** Whole numbers of up to 64 bits. */
export function isWholeType(type: string): boolean {
  return /^U?(TINYINT|SMALLINT|INTEGER|BIGINT)$/.test(type);
}
