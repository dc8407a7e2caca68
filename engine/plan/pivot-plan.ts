import { digest } from '../digest.ts';
import type { Session } from '../duckdb/session.ts';
import type { StageInput } from '../model/stage.ts';
import { sum } from '../units.ts';
import { FILENAME } from './bind/from.ts';
import type { Prepared } from './prepare.ts';
import type { QueryPlan } from './query.ts';
import { printExpression } from './syntax/codec.ts';
import { constantsIn } from './syntax/constants.ts';
import { usesChance } from './syntax/functions.ts';
import type { Expr } from './syntax/nodes.ts';
import { type Edit, splice, withoutPivotValues } from './syntax/pivot.ts';
import { tablesRead } from './syntax/tables.ts';
import { isClass, nodesOf, sameName } from './syntax/tree.ts';
import { oneTaskBecause } from './unsupported.ts';

/** A PIVOT that takes its columns from the data has no tree to print, so one task runs the user's own text. */
export async function planPivot(
  { checked, sources, constants, usesClock }: Prepared,
  session: Session,
): Promise<QueryPlan> {
  const { tree } = checked;
  const value = constantsIn(tree, constants);
  const edits = new Map<number, Edit>();
  for (const node of nodesOf(tree, (inner) => !!value(inner)) as Expr[]) {
    const constant = value(node);
    const { query_location: start, query_location_length: length } = node;
    if (!constant || typeof start !== 'number' || !length) continue;
    edits.set(start, { start, length, text: ` (${await printExpression(constant, session)}) ` });
  }
  const text = withoutPivotValues(splice(checked.sql, [...edits.values()]));

  const read = sources.filter(({ name }) => tablesRead(tree).some((ref) => sameName(ref.table_name, name)));
  const wantsFilename = nodesOf(tree).some(
    (node) => isClass(node, 'COLUMN_REF') && sameName(node.column_names.at(-1) ?? '', FILENAME),
  );
  const inputs = read.map(({ name, columns, stage, writtenKeys }): StageInput => {
    const names = columns.map((column) => column.name);
    if (wantsFilename && !names.some((own) => sameName(own, FILENAME))) names.push(FILENAME);
    const from = stage ? { stage: stage.id } : { table: name, columns: names, predicates: [], writtenKeys };
    return { name, from, spread: 'whole' };
  });
  const work = {
    kind: 'sql',
    prelude: [`CREATE OR REPLACE TEMP TABLE "pivoted#" AS ${text}`],
    sql: 'SELECT * FROM "pivoted#"',
    ordered: true,
    volatile: usesClock || usesChance(tree),
  } as const;
  const reasons = [oneTaskBecause('a PIVOT whose columns come from the data')];
  const estimatedBytes = sum(read, ({ bytes }) => bytes);
  const stage = { id: digest([inputs, work]), title: 'pivot', reasons, inputs, work, columns: [], estimatedBytes };
  return { stages: [stage], columns: undefined, awaits: [] };
}
