import { identifier } from '../../duckdb/sql-text.ts';
import type { Query } from '../query.ts';
import type { Input } from './fragment.ts';

// Fields and views are numbered through the whole query, as "price#3", so two subqueries that say the same would differ
// in those numbers alone. Numbered afresh within each stage, they are one stage, and are computed once.

const QUOTED = /'[^']*'|"(?:[^"]|"")*"/g;
const NUMBERED = /^"([\w ]*)#(\d+)((?:\.\w+)*)"$/;

interface Statement {
  readonly sql: string;
  readonly inputs: readonly Input[];
}

/** False if a name of the user's could be taken for one of the planner's. A string can become a name, and so can an escape. */
export function mayRenumber({ sql, params, relations }: Query): boolean {
  const columns = Object.values(relations).flatMap((one) => (one.kind === 'table' ? one.table : one.stage).columns);
  const texts = [sql, ...Object.values(params).map(String), ...columns.flatMap(({ name, type }) => [name, type])];
  return !texts.some((text) => /#|\\[ux\d]/i.test(text));
}

export function renumbered({ sql, inputs }: Statement): Statement {
  const seen = new Map<string, string[]>();
  const renumber = (quoted: string): string =>
    quoted.replace(NUMBERED, (_, stem: string, number: string, role: string) => {
      const numbers = seen.get(stem) ?? [];
      seen.set(stem, numbers);
      return `"${stem}#${numbers.indexOf(number) + 1 || numbers.push(number)}${role}"`;
    });
  return {
    sql: sql.replace(QUOTED, renumber),
    inputs: inputs.map((input) => ({ ...input, name: renumber(identifier(input.name)).slice(1, -1) })),
  };
}
