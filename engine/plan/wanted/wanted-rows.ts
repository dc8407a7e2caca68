import type { Session } from '../../duckdb/session.ts';
import { known } from '../../errors.ts';
import type { Job } from '../../model/job.ts';
import { originsOf } from '../../model/step.ts';
import type { Predicate } from '../../model/table.ts';
import { EVERY_ROW, type Wanted } from '../../model/wanted.ts';
import { parseChecked } from '../syntax/check.ts';
import { printExpressions } from '../syntax/codec.ts';
import { withConstants } from '../syntax/constants.ts';
import type { Expr } from '../syntax/nodes.ts';
import { normalize } from '../syntax/normalize.ts';
import { sameName } from '../syntax/tree.ts';
import { columnsIn, comparisonOf } from './conditions.ts';
import { type Mention, mentionsIn } from './mentions.ts';

export interface WantedSettings {
  readonly clock: string;
  /** Joins are audited, which counts rows that the conditions above them would drop. */
  readonly audit: boolean;
}

/**
 * Gives the rows of a table that can matter to a job, from its SQL alone, so that it is known before the tables are
 * listed. Nothing is worked out until it is asked for.
 */
export function wantedRows(job: Job, settings: WantedSettings, session: Session): (table: string) => Promise<Wanted> {
  let mentions: Promise<Mention[]> | undefined;
  const answers = new Map<string, Promise<Wanted>>();
  const answer = async (table: string): Promise<Wanted> => {
    mentions ??= mentionsOf(job, settings, session);
    const own = (await mentions).filter(({ name }) => sameName(name, table));
    const predicates = own.map(({ conditions }) => predicatesOf(conditions, session));
    return own.length > 0 ? Promise.all(predicates) : EVERY_ROW;
  };
  return (table) => {
    const wanted = answers.get(table) ?? answer(table);
    answers.set(table, wanted);
    return wanted;
  };
}

async function mentionsOf(job: Job, { clock, audit }: WantedSettings, session: Session): Promise<Mention[]> {
  const mentions: Mention[] = [];
  for (const step of job.steps) {
    for (const name of originsOf(step)) if (typeof name === 'string') mentions.push({ name, conditions: [] });
    if (step.kind !== 'sql') continue;
    const names = Object.keys({ ...job.tables, ...step.from });
    const checked = await parseChecked(step.sql, names, job.params, session);
    const constants = { params: job.params, clock, columnNames: new Set<string>() };
    const tree = await withConstants(normalize(checked.tree, names), constants, session);
    mentions.push(...mentionsIn(tree, audit || job.expect !== undefined || step.expect !== undefined));
  }
  return mentions;
}

async function predicatesOf(conditions: readonly Expr[], session: Session): Promise<Predicate[]> {
  const comparisons = conditions.map(comparisonOf);
  const expressions = [...conditions, ...comparisons.flatMap((comparison) => comparison?.values ?? [])];
  const texts = await printExpressions(expressions, session);
  const printed = new Map(expressions.map((expression, index) => [expression, known(texts[index])]));
  const print = (expression: Expr): string => known(printed.get(expression));
  return conditions.map((condition, index) => {
    const comparison = comparisons[index];
    return {
      sql: print(condition),
      columns: columnsIn(condition),
      comparison: comparison && { operator: comparison.operator, values: comparison.values.map(print) },
    };
  });
}
