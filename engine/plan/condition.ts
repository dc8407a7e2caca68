import type { Session } from '../duckdb/session.ts';
import { FanjoinError, messageOf } from '../errors.ts';
import { parseChecked } from './syntax/check.ts';
import { printExpression, printQuery } from './syntax/codec.ts';
import { type Constants, withConstants } from './syntax/constants.ts';
import { isClass, isType, nodesOf } from './syntax/tree.ts';

/** A condition that a job gives under `key`, as SQL with its params and the clock filled in. */
export async function bindCondition(
  text: string,
  key: string,
  constants: Constants,
  session: Session,
): Promise<string> {
  const checked = await parseChecked(`SELECT ${text}`, [], constants.params, session).catch((error: unknown) => {
    throw new FanjoinError('job', `${key}: ${messageOf(error)}`);
  });
  const tree = await withConstants(checked.tree, constants, session);
  const [condition] = isType(tree, 'SELECT_NODE') ? tree.select_list : [];
  if (condition && isType(tree, 'SELECT_NODE') && !nodesOf(tree).some((node) => isClass(node, 'SUBQUERY'))) {
    const sql = await printExpression(condition, session);
    const whole = await printQuery(
      { ...tree, select_list: tree.select_list.map((item) => ({ ...item, alias: '' })) },
      session,
    );
    if (whole === `SELECT ${sql}`) return sql;
  }
  throw new FanjoinError('job', `${key} must be one condition with no subquery, such as day = $day, not ${text}.`);
}
