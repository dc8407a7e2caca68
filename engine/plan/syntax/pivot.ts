import type { Session } from '../../duckdb/session.ts';

/** Stands for the values that a PIVOT finds in the data. */
export const FOUND_VALUES = ' IN __found_values ';

/** Makes a subquery of values look like one value. */
export const LISTED_VALUES = ['/*[*/ (NULL, ', '/*]*/)'] as const;

const ENDS_COLUMNS = new Set([')', ';', 'USING', 'GROUP', 'ORDER', 'LIMIT', 'OFFSET', 'UNION', 'EXCEPT', 'INTERSECT']);
const STARTS_QUERY = new Set(['SELECT', 'FROM', 'WITH', 'VALUES']);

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
  const insertions: [number, string][] = [];
  for (const [index, { word, depth }] of tokens.entries()) {
    const rest = tokens.slice(index + 1);
    if (word === 'IN' && rest[0]?.word === '(' && STARTS_QUERY.has(rest[1]?.word ?? '')) {
      const close = rest.find((token) => token.word === ')' && token.depth === depth + 1);
      if (close) insertions.push([rest[0].start, LISTED_VALUES[0]], [close.start + 1, LISTED_VALUES[1]]);
    }
    if ((word !== 'PIVOT' && word !== 'PIVOT_WIDER') || rest.find(isAt(depth + 1, 'FOR', ')'))?.word === 'FOR')
      continue;
    const level = rest.filter((token) => token.depth <= depth);
    let listed = false;
    for (const token of level.slice(level.findIndex((token) => token.word === 'ON') + 1)) {
      const ends = ENDS_COLUMNS.has(token.word);
      if ((ends || token.word === ',') && !listed) insertions.push([token.start, FOUND_VALUES]);
      if (ends) break;
      listed = token.word === 'IN' || (listed && token.word !== ',');
    }
  }
  return splice(
    `${sql}\n`,
    insertions.map(([start, text]) => ({ start, length: 0, text })),
  );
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

/** Replaces ranges, which are in bytes. */
export function splice(sql: string, edits: readonly { start: number; length: number; text: string }[]): string {
  const bytes = Buffer.from(sql);
  let [result, done] = ['', 0];
  for (const { start, length, text } of edits.toSorted((a, b) => a.start - b.start)) {
    result += bytes.subarray(done, start).toString() + text;
    done = start + length;
  }
  return result + bytes.subarray(done).toString();
}
