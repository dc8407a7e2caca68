import { plainWords } from '../duckdb/errors.ts';
import type { Session } from '../duckdb/session.ts';
import { type FanjoinError, messageOf } from '../errors.ts';
import { show } from '../wording.ts';
import { FILENAME } from './bind/from.ts';
import type { Prepared } from './prepare.ts';
import { paramValue } from './syntax/constants.ts';
import type { Expr } from './syntax/nodes.ts';
import { splitMessage, sqlError } from './syntax/position.ts';
import { isClass, nodesOf, sameName } from './syntax/tree.ts';
import type { Unsupported } from './unsupported.ts';
import { overEmpty } from './verify.ts';

const SHOWN_SIGNATURES = 4;

/** A `cause` goes before DuckDB's own words, and a `hint` after them. */
interface Advice {
  readonly cause?: string;
  readonly hint?: string;
}

/**
 * DuckDB has rejected the query as the planner printed it. If it says the same of the user's own text, that says where
 * the mistake is.
 */
export async function mistakeIn(
  sql: string,
  prepared: Prepared,
  rejection: Unsupported,
  session: Session,
): Promise<FanjoinError> {
  const { checked, constants, sources } = prepared;
  const { message } = splitMessage(messageOf(rejection.cause ?? rejection), '');
  const tables = sources.map(({ name, columns }) => {
    const hasFilename = columns.some((column) => sameName(column.name, FILENAME)) || !/filename/i.test(sql);
    return { name, columns: hasFilename ? columns : [...columns, { name: FILENAME, type: 'VARCHAR' }] };
  });
  const probe = overEmpty(tables, sql.replace(/;(\s|;|--.*)*$/, ''));
  const linesBefore = overEmpty(tables, '').split('\n').length - 2;
  const used = nodesOf(checked.tree).flatMap((node) => (isClass(node, 'PARAMETER') ? [node.identifier] : []));
  const values = Object.fromEntries(used.map((name) => [name, paramValue(name, constants.params) ?? null]));
  const own = await session.connection.run(`${probe} LIMIT 0`, values).then(
    () => undefined,
    (error) => splitMessage(messageOf(error), sql, linesBefore),
  );
  const isSame = own?.message.split('\n')[0] === message.split('\n')[0];
  const shown = own && isSame ? own : { message, byte: undefined };
  const { cause, hint } = inferenceAdvice(shown.message.split('\n')[0] ?? '', shown.byte, prepared);
  const text = plainWords(shown.message, cause || hint ? 0 : SHOWN_SIGNATURES);
  return sqlError([cause, text, hint].filter(Boolean).join('\n'), sql, shown.byte);
}

/** If the message names the inferred type of a column that is used at the mistake, the inference may be the cause. */
function inferenceAdvice(message: string, byte: number | undefined, { checked, sources }: Prepared): Advice {
  const nodes = nodesOf(checked.tree) as Expr[];
  const isAt = ({ query_location: start = -1, query_location_length: length = 0 }: Expr): boolean =>
    byte !== undefined && start <= byte && byte < start + length;
  const place = nodes.findLast((node) => node.class && node.class !== 'COLUMN_REF' && isAt(node));
  const used = nodesOf(place).flatMap((node) => (isClass(node, 'COLUMN_REF') ? node.column_names : []));
  for (const { name: table, columns } of sources) {
    const suspect = columns.find(
      ({ name, type, inferred }) => inferred && message.includes(type) && used.some((word) => sameName(word, name)),
    );
    if (!suspect) continue;
    if (suspect.spoiler) {
      const { value, path } = suspect.spoiler;
      return {
        cause: `${suspect.name} is text because of ${show(value)} in ${path}. If that is a mistake, set tables.${table}.types for it, and the run will name the line.`,
      };
    }
    if (suspect.type === 'VARCHAR') {
      return {
        cause: `${suspect.name} is text, by its first rows. If it is not, set tables.${table}.types for it, and the run will name a value that does not fit.`,
      };
    }
    const setting = `tables.${table}.types: { ${suspect.name}: VARCHAR }`;
    return {
      hint: `${suspect.name} was inferred as ${suspect.type} from the first rows. If it is text, set ${setting}.`,
    };
  }
  const sampled =
    /column .* not found|not have a column|not find key/.test(message) &&
    sources.find(({ hasRareKeys }) => hasRareKeys);
  return sampled
    ? { hint: `If it is a JSON key that the first rows lack, declare its column in tables.${sampled.name}.types.` }
    : {};
}
