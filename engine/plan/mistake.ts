import { plainWords } from '../duckdb/errors.ts';
import type { Session } from '../duckdb/session.ts';
import { messageOf } from '../errors.ts';
import { show } from '../wording.ts';
import { FILENAME } from './bind/from.ts';
import { BindingMistake } from './binding-mistake.ts';
import type { Prepared } from './prepare.ts';
import { paramValue } from './syntax/constants.ts';
import type { Expr } from './syntax/nodes.ts';
import { splitMessage, sqlError } from './syntax/position.ts';
import { tablesRead } from './syntax/tables.ts';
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
): Promise<BindingMistake> {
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
  const [complaint = ''] = shown.message.split('\n');
  const atMistake = namesAt(shown.byte, checked.tree);
  const { cause, hint } = inferenceAdvice(complaint, atMistake, prepared);
  const text = plainWords(shown.message, cause || hint ? 0 : SHOWN_SIGNATURES);
  const error = sqlError([cause, text, hint].filter(Boolean).join('\n'), sql, shown.byte);
  return new BindingMistake(error.message, complaint, [...tablesBehind(prepared), ...namesIn(checked.tree)], atMistake);
}

/** An earlier step's columns may come from any table. */
function tablesBehind({ checked, sources }: Prepared): string[] {
  const read = sources.filter(({ name }) => tablesRead(checked.tree).some((ref) => sameName(ref.table_name, name)));
  return (read.some(({ stage }) => stage) ? sources : read).map(({ name }) => name);
}

function namesIn(tree: unknown): string[] {
  return nodesOf(tree).flatMap((node) => (isClass(node, 'COLUMN_REF') ? node.column_names : []));
}

/** Those in the innermost expression around a byte of the SQL. */
function namesAt(byte: number | undefined, tree: unknown): string[] {
  const isAt = ({ query_location: start = -1, query_location_length: length = 0 }: Expr): boolean =>
    byte !== undefined && start <= byte && byte < start + length;
  return namesIn((nodesOf(tree) as Expr[]).findLast((node) => node.class && node.class !== 'COLUMN_REF' && isAt(node)));
}

/** If the message names the inferred type of a column that is used at the mistake, the inference may be the cause. */
function inferenceAdvice(message: string, used: readonly string[], { sources }: Prepared): Advice {
  for (const { name: table, columns } of sources) {
    const suspect = columns.find(
      ({ name, type, inferred }) => inferred && message.includes(type) && used.some((word) => sameName(word, name)),
    );
    if (!suspect) continue;
    const { name, type, spoiler } = suspect;
    const key = `tables.${table}.types`;
    if (spoiler) {
      const advice = `If that is a mistake, set ${key} for it, and the run will name the line.`;
      return { cause: `${name} is text because of ${show(spoiler.value)} in ${spoiler.path}. ${advice}` };
    }
    if (type === 'VARCHAR') {
      const advice = `If it is not, set ${key} for it, and the run will name a value that does not fit.`;
      return { cause: `${name} is text. ${advice}` };
    }
    return { hint: `${name} was inferred as ${type}. If it is text, set ${key}: { ${name}: VARCHAR }.` };
  }
  return {};
}
