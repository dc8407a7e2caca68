import type { Session } from '../../duckdb/session.ts';
import type { Expr, QueryNode } from './nodes.ts';
import { select } from './tree.ts';

export type Parsed =
  | { readonly error: false; readonly statements: readonly { readonly node: QueryNode }[] }
  | { readonly error: true; readonly error_type: string; readonly error_message: string; readonly position?: string };

// JavaScript would round a 64-bit integer and print 1.0 as 1, so such numbers are held as their text.
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const SURVIVES = /^("|-?\d{1,15}$)/;
const HELD_NUMBER = /\{"number text":"([^"]+)"\}/g;

export async function parse(sql: string, session: Session): Promise<Parsed> {
  const json = await scalar('json_serialize_sql($1::VARCHAR)', sql, session);
  return JSON.parse(
    json.replace(STRING_OR_NUMBER, (token) => (SURVIVES.test(token) ? token : `{"number text":"${token}"}`)),
  );
}

export function printQuery(node: QueryNode, session: Session): Promise<string> {
  return scalar('json_deserialize_sql($1::JSON)', statementOf(node), session);
}

export async function printExpression(expression: Expr, session: Session): Promise<string> {
  return (await printQuery(select([{ ...expression, alias: '' }]), session)).slice('SELECT '.length);
}

/** In one query, however many they are. */
export async function printExpressions(expressions: readonly Expr[], session: Session): Promise<string[]> {
  const statements = expressions.map((expression) => statementOf(select([{ ...expression, alias: '' }])));
  const rows = await session.all<{ text: string }>(
    'SELECT json_deserialize_sql(unnest($1::JSON::VARCHAR[])::JSON) AS text',
    [JSON.stringify(statements)],
  );
  return rows.map(({ text }) => text.slice('SELECT '.length));
}

function statementOf(node: QueryNode): string {
  return JSON.stringify({ error: false, statements: [{ node }] }).replace(HELD_NUMBER, '$1');
}

async function scalar(expression: string, argument: string, session: Session): Promise<string> {
  const [row] = await session.all<{ value: string }>(`SELECT ${expression} AS value`, [argument]);
  return row?.value ?? '';
}
