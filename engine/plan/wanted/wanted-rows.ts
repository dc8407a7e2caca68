import type { Session } from '../../duckdb/session.ts';
import type { Job } from '../../model/job.ts';
import { originsOf } from '../../model/step.ts';
import type { Predicate } from '../../model/table.ts';
import type { Wanted } from '../../model/wanted.ts';
import { parseChecked } from '../syntax/check.ts';
import { printExpression } from '../syntax/codec.ts';
import { withConstants } from '../syntax/constants.ts';
import type { Expr } from '../syntax/nodes.ts';
import { normalize } from '../syntax/normalize.ts';
import { sameName } from '../syntax/tree.ts';
import { columnsIn, comparisonOf } from './conditions.ts';
import { mentionsIn } from './mentions.ts';

export interface WantedSettings {
  readonly clock: string;
  /** Joins are audited, which counts rows that the conditions above them would drop. */
  readonly audit: boolean;
}

/**
 * The rows of each table that can matter to a job, from its SQL alone, so that it is known before the tables are
 * listed. A table that is not in the result is wanted whole.
 */
export async function wantedRows(job: Job, settings: WantedSettings, session: Session): Promise<Map<string, Wanted>> {
  const wanted = new Map<string, Wanted>();
  const add = (table: string, predicates: Predicate[]): void => {
    wanted.set(table, [...(wanted.get(table) ?? []), predicates]);
  };
  const audited = settings.audit || [job, ...job.steps].some((each) => 'expect' in each && each.expect !== undefined);
  for (const step of job.steps) {
    for (const origin of originsOf(step)) if (typeof origin === 'string') add(origin, []);
    if (step.kind !== 'sql') continue;
    const names = Object.keys({ ...job.tables, ...step.from });
    const checked = await parseChecked(step.sql, names, job.params, session);
    const constants = { params: job.params, clock: settings.clock, columnNames: new Set<string>() };
    const tree = await withConstants(normalize(checked.tree, names), constants, session);
    for (const { name, conditions } of mentionsIn(tree, audited)) {
      const table = Object.keys(job.tables).find((declared) => sameName(declared, name));
      if (table !== undefined) add(table, await Promise.all(conditions.map((each) => predicateOf(each, session))));
    }
  }
  return wanted;
}

async function predicateOf(condition: Expr, session: Session): Promise<Predicate> {
  const print = (expression: Expr): Promise<string> => printExpression(expression, session);
  const found = comparisonOf(condition);
  const comparison = found && { operator: found.operator, values: await Promise.all(found.values.map(print)) };
  return { sql: await print(condition), columns: columnsIn(condition), comparison };
}
