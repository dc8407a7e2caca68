import type { Session } from '../../duckdb/session.ts';

/** Stands for the values that a PIVOT finds in the data. */
const FOUND_VALUES = ' IN __found_values ';

/** Makes a subquery of values look like one value. */
const LISTED_VALUES = ['/*[*/ (NULL, ', '/*]*/)'] as const;

const ENDS_COLUMNS = new Set([')', ';', 'USING', 'GROUP', 'ORDER', 'LIMIT', 'OFFSET', 'UNION', 'EXCEPT', 'INTERSECT']);
const STARTS_QUERY = new Set(['SELECT', 'FROM', 'WITH', 'VALUES']);

/** Replaces a range, in bytes. */
export interface Edit {
  readonly start: number;
  readonly length: number;
  readonly text: string;
}

interface Token {
  readonly start: number;
  readonly word: string;
  /** How many brackets enclose it. A bracket is inside itself. */
  readonly depth: number;
}

/**
 * DuckDB gives no syntax tree for a PIVOT that takes its columns from the data. With made-up values added it does,
 * so the query can be checked like any other. `withoutPivotValues` takes them out again.
 */
export async function withPivotValues(sql: string, session: Session): Promise<string> {
  const tokens = await tokenize(sql, session);
  const edits = tokens.flatMap(({ word, depth }, index) => {
    if (word === 'IN') return aroundSubquery(tokens.slice(index + 1), depth);
    return word === 'PIVOT' || word === 'PIVOT_WIDER' ? afterBareColumns(tokens.slice(index + 1), depth) : [];
  });
  return splice(`${sql}\n`, edits);
}

function aroundSubquery(rest: readonly Token[], depth: number): Edit[] {
  const [open, first] = rest;
  const close = rest.find(isAt(depth + 1, ')'));
  if (open?.word !== '(' || !STARTS_QUERY.has(first?.word ?? '') || !close) return [];
  return [
    { start: open.start, length: 0, text: LISTED_VALUES[0] },
    { start: close.start + 1, length: 0, text: LISTED_VALUES[1] },
  ];
}

function afterBareColumns(rest: readonly Token[], depth: number): Edit[] {
  // The standard form, PIVOT (… FOR … IN …), always lists its values.
  if (rest[0]?.word === '(' && rest.find(isAt(depth + 1, 'FOR', ')'))?.word === 'FOR') return [];
  const level = rest.filter((token) => token.depth <= depth);
  const end = level.findIndex((token) => ENDS_COLUMNS.has(token.word) && token.word !== 'USING');
  const on = level.slice(0, end).findLastIndex((token) => token.word === 'ON');
  if (on < 0) return [];
  const edits: Edit[] = [];
  let listed = false;
  for (const { word, start } of level.slice(on + 1)) {
    const ends = ENDS_COLUMNS.has(word);
    if ((ends || word === ',') && !listed) edits.push({ start, length: 0, text: FOUND_VALUES });
    if (ends) break;
    listed = word === 'IN' || (listed && word !== ',');
  }
  return edits;
}

export function withoutPivotValues(sql: string): string {
  return [FOUND_VALUES, ...LISTED_VALUES].reduce((text, added) => text.replaceAll(added, ''), sql);
}

function isAt(depth: number, ...words: string[]): (token: Token) => boolean {
  return (token) => token.depth === depth && words.includes(token.word);
}

async function tokenize(sql: string, session: Session): Promise<Token[]> {
  const rows = await session.all<{ start: number; word: string }>(
    `SELECT start::INTEGER AS start, upper(word) AS word FROM sql_tokenize($1) AS t(start, kind, word)
     WHERE kind <> 'COMMENT'`,
    [`${sql}\n;`],
  );
  let depth = 0;
  return rows.map(({ start, word }) => {
    if ('([{'.includes(word)) depth++;
    return { start, word, depth: ')]}'.includes(word) ? depth-- : depth };
  });
}

export function splice(sql: string, edits: readonly Edit[]): string {
  const bytes = Buffer.from(sql);
  let result = '';
  let done = 0;
  for (const { start, length, text } of edits.toSorted((a, b) => a.start - b.start)) {
    result += bytes.subarray(done, start).toString() + text;
    done = start + length;
  }
  return result + bytes.subarray(done).toString();
}
