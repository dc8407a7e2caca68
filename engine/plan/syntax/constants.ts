import type { Session } from '../../duckdb/session.ts';
import type { Job, ParamValue } from '../../model/job.ts';
import { printExpression } from './codec.ts';
import type { Expr, QueryNode } from './nodes.ts';
import {
  call,
  cast,
  constant,
  foldCase,
  isClass,
  isType,
  type Node,
  nodesOf,
  ownNodes,
  rewrite,
  sameName,
} from './tree.ts';

const CLOCK_FUNCTIONS = new Map([
  ['now', 'TIMESTAMPTZ'],
  ['get_current_timestamp', 'TIMESTAMPTZ'],
  ['transaction_timestamp', 'TIMESTAMPTZ'],
  ['pg_conf_load_time', 'TIMESTAMPTZ'],
  ['pg_postmaster_start_time', 'TIMESTAMPTZ'],
  ['today', 'DATE'],
  ['current_date', 'DATE'],
  ['get_current_time', 'TIMETZ'],
  ['current_localtime', 'TIME'],
  ['current_localtimestamp', 'TIMESTAMP'],
]);

/** These parse as columns. */
const CLOCK_WORDS = new Map([
  ['current_timestamp', 'TIMESTAMPTZ'],
  ['current_date', 'DATE'],
  ['current_time', 'TIMETZ'],
  ['localtime', 'TIME'],
  ['localtimestamp', 'TIMESTAMP'],
]);

export interface Constants {
  readonly params: Job['params'];
  readonly clock: string;
  /** Folded. A column called `localtime` is not the clock. */
  readonly columnNames: ReadonlySet<string>;
}

export function paramValue(name: string, params: Job['params']): ParamValue | undefined {
  if (Object.hasOwn(params, name)) return params[name];
  return Object.entries(params).find(([key]) => sameName(key, name))?.[1];
}

export function readsClock(node: Node): boolean {
  if (isClass(node, 'COLUMN_REF')) return CLOCK_WORDS.has(foldCase(node.column_names.join('.')));
  if (!isClass(node, 'FUNCTION')) return false;
  const name = foldCase(node.function_name);
  const isChained = node.qualified_name.path.length > 1 && foldCase(node.qualified_name.path.at(-2) ?? '') !== 'main';
  const count = node.arguments.length + (isChained ? 1 : 0);
  return CLOCK_FUNCTIONS.has(name) || name === 'ago' || (name === 'age' && count === 1);
}

/**
 * The tree with each param and each reading of the clock as a constant. A column with no alias is named after its text,
 * so one whose text changes, here or when its subquery's tables are renamed, is given that name first.
 */
export async function withConstants(tree: QueryNode, constants: Constants, session: Session): Promise<QueryNode> {
  const value = constantsIn(tree, constants);
  const names = new Map<Node, string>();
  for (const item of nodesOf(tree).flatMap((node) => (isType(node, 'SELECT_NODE') ? node.select_list : []))) {
    const willChange = nodesOf(item).some((node) => value(node) || isClass(node, 'SUBQUERY'));
    if (item.alias || !willChange || ownNodes(item).some((node) => isClass(node, 'STAR'))) continue;
    names.set(item, item.class === 'COLUMN_REF' ? item.column_names.join() : await printExpression(item, session));
  }
  const replace = (node: Node): object | undefined => {
    const alias = names.get(node) ?? (node as Expr).alias;
    if (names.has(node)) return rewrite({ ...node, alias }, replace);
    const replaced = value(node);
    return replaced && rewrite({ ...replaced, alias }, replace);
  };
  return rewrite(tree, replace);
}

/** Gives what stands for a node of this tree, if it is a param or reads the clock. */
export function constantsIn(tree: QueryNode, constants: Constants): (node: Node) => Expr | undefined {
  const taken = new Set([...constants.columnNames, ...nodesOf(tree).flatMap(namesDefined).map(foldCase)]);
  const now = (type = 'TIMESTAMPTZ'): Expr => {
    const instant = cast(constant('STRING', constants.clock), 'TIMESTAMPTZ');
    return cast(type === 'TIME' ? cast(instant, 'TIMESTAMP') : instant, type);
  };
  return (node) => {
    if (isClass(node, 'PARAMETER')) return paramConstant(paramValue(node.identifier, constants.params) ?? null);
    if (!readsClock(node)) return undefined;
    if (isClass(node, 'COLUMN_REF')) {
      const word = foldCase(node.column_names.join());
      return taken.has(word) ? undefined : now(CLOCK_WORDS.get(word));
    }
    if (!isClass(node, 'FUNCTION')) return undefined;
    const name = foldCase(node.function_name);
    const argument = node.arguments[0]?.expression;
    if (!argument) return now(CLOCK_FUNCTIONS.get(name));
    if (name === 'age') return call('age', cast(now('DATE'), 'TIMESTAMP'), argument);
    return name === 'ago' ? call('date_add', now(), call('-', cast(argument, 'INTERVAL'))) : undefined;
  };
}

function namesDefined(node: Node): string[] {
  const { alias, aliases, column_name_alias } = node as Record<string, string | string[] | undefined>;
  return [alias, aliases, column_name_alias].flatMap((names) => names ?? []);
}

/** A param behaves as it would if it were written in the SQL. */
function paramConstant(value: ParamValue): Expr {
  if (value === null) return constant('NULL_LITERAL');
  if (typeof value === 'boolean') return constant('BOOLEAN', String(value));
  if (typeof value === 'string') {
    const pieces = value.split('\0').map((piece) => constant('STRING', piece));
    const nul = call('chr', constant('INTEGER', '0'));
    return pieces.reduce((before, piece) => call('concat', before, nul, piece));
  }
  if (!Number.isFinite(value)) return cast(constant('STRING', String(value)), 'DOUBLE');
  return constant(Number.isSafeInteger(value) ? 'INTEGER' : 'NUMERIC', String(value));
}
