import type { Session } from '../../duckdb/session.ts';
import { FanjoinError } from '../../errors.ts';
import type { Job } from '../../model/job.ts';
import { paramsThatAreSet, suggest } from '../../suggest.ts';
import { formatCount, KB } from '../../units.ts';
import { parse } from './codec.ts';
import { paramValue, readsClock } from './constants.ts';
import { isTooDeep, MAX_DEPTH } from './depth.ts';
import { HARMLESS_TABLE_FUNCTIONS } from './functions.ts';
import type { QueryNode } from './nodes.ts';
import { withPivotValues } from './pivot.ts';
import { sqlError } from './position.ts';
import { tablesRead } from './tables.ts';
import { foldCase, isClass, isQueryNode, isType, type Node, nodesOf, sameName } from './tree.ts';

const MAX_SQL_BYTES = 100 * KB;
const ONE_SELECT = 'a job is one SELECT over its tables. To write the result, set output.';
const TOO_DEEP = `it nests deeper than the limit of ${formatCount(MAX_DEPTH)} levels. Divide it into steps.`;
const QUERY_NODES = ['SELECT_NODE', 'SET_OPERATION_NODE', 'RECURSIVE_CTE_NODE'];
const PLANNING_FUNCTION = 'json_serialize_plan';

export interface Checked {
  readonly tree: QueryNode;
  /** The text that the tree's locations refer to. */
  readonly sql: string;
  /** It has a PIVOT whose columns come from the data, and the tree has made-up ones. */
  readonly pivotsOnData: boolean;
}

/** Parses a job's SQL, and refuses all but one SELECT over the declared tables. It needs no data. */
export async function parseChecked(
  text: string,
  tableNames: readonly string[],
  params: Job['params'],
  session: Session,
): Promise<Checked> {
  const checked = await parseSelect(text, session);
  const { tree, sql } = checked;
  for (const node of nodesOf(tree)) {
    const message = refusal(node, params);
    if (message) throw sqlError(message, sql, 'query_location' in node ? node.query_location : undefined);
  }
  for (const ref of tablesRead(tree)) {
    const { path } = ref.qualified_name;
    const name = path.slice(path.length === 2 && foldCase(path[0] ?? '') === 'main' ? 1 : 0).join('.');
    if (tableNames.some((table) => sameName(table, name) && sameName(table, ref.table_name))) continue;
    const advice = `Declare it under tables, or with --table NAME=PATH. ${suggest(name, tableNames)}`;
    throw sqlError(`the job has no table "${name}". ${advice}`.trim(), sql, ref.query_location);
  }
  return checked;
}

export async function parseSelect(text: string, session: Session): Promise<Checked> {
  const bytes = Buffer.byteLength(text);
  if (bytes > MAX_SQL_BYTES) {
    const size = `${formatCount(bytes)} bytes long, and the limit is ${formatCount(MAX_SQL_BYTES)}`;
    throw new FanjoinError('job', `The SQL is ${size}. Put long lists of values in a table.`);
  }
  if (text.includes('\0')) throw sqlError('it holds a NUL character.', text, Buffer.from(text).indexOf(0));
  let sql = text;
  let parsed = await parse(text, session);
  if (parsed.error && parsed.error_message.startsWith('Max expression depth')) throw sqlError(TOO_DEEP, text);
  if (parsed.error && parsed.error_type === 'parser')
    throw sqlError(parsed.error_message, sql, Number(parsed.position));
  if (parsed.error) {
    sql = await withPivotValues(text, session);
    parsed = await parse(sql, session);
  }
  const [statement, another] = parsed.error ? [] : parsed.statements;
  if (!statement || another) throw sqlError(ONE_SELECT, text);
  if (isTooDeep(statement.node)) throw sqlError(TOO_DEEP, text);
  return { tree: statement.node, sql, pivotsOnData: sql !== text };
}

function refusal(node: Node, params: Job['params']): string | undefined {
  if (isQueryNode(node) && !QUERY_NODES.includes(node.type)) return ONE_SELECT;
  if (isType(node, 'SHOW_REF') && !node.query) return ONE_SELECT;
  if (isType(node, 'TABLE_FUNCTION') && !HARMLESS_TABLE_FUNCTIONS.has(foldCase(node.function.function_name))) {
    return `${node.function.function_name}() is not allowed. A job reads only what it declares under tables.`;
  }
  if (isClass(node, 'PARAMETER') && paramValue(node.identifier, params) === undefined) {
    const advice = `Set it under params, or with --param ${node.identifier}=VALUE.`;
    return `$${node.identifier} has no value. ${advice} ${paramsThatAreSet(params)}`.trim();
  }
  if (!isClass(node, 'FUNCTION')) return undefined;
  if (foldCase(node.function_name) === PLANNING_FUNCTION) return `${PLANNING_FUNCTION}() is not allowed.`;
  if (node.qualified_name.path.length > 1 && readsClock(node)) {
    return `write ${node.function_name}(…) with no prefix, so that every task can be given the same time.`;
  }
  return undefined;
}
