import type { Session } from '../duckdb/session.ts';
import { type FanjoinError, messageOf } from '../errors.ts';
import { FILENAME } from './bind/from.ts';
import type { Prepared } from './prepare.ts';
import { paramValue } from './syntax/constants.ts';
import { splitMessage, sqlError } from './syntax/position.ts';
import { isClass, nodesOf, sameName } from './syntax/tree.ts';
import type { Unsupported } from './unsupported.ts';
import { overEmpty } from './verify.ts';

/**
 * DuckDB has rejected the query as the planner printed it. If it says the same of the user's own text, that says where
 * the mistake is.
 */
export async function mistakeIn(
  sql: string,
  { checked, constants, sources }: Prepared,
  rejection: Unsupported,
  session: Session,
): Promise<FanjoinError> {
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
  return sqlError(shown.message.replace(/^\w+( \w+)? Error: /, ''), sql, shown.byte);
}
