import type { Session } from '../../duckdb/session.ts';
import { FanjoinError, known } from '../../errors.ts';
import type { Job } from '../../model/job.ts';
import { originsOf, type Step } from '../../model/step.ts';
import { parseChecked } from '../syntax/check.ts';
import { tablesRead } from '../syntax/tables.ts';
import { sameName } from '../syntax/tree.ts';

/**
 * A job's steps by position, each after those it reads, and with only those left in its `from`. It refuses SQL that is
 * not one SELECT over the job's tables and steps, and needs no data.
 */
export async function orderSteps(job: Job, session: Session): Promise<Map<number, Step>> {
  const ordered = new Map<number, Step>();
  const visit = async (position: number, readers: readonly number[]): Promise<void> => {
    if (ordered.has(position)) return;
    if (readers.includes(position)) {
      const circle = [...readers.slice(readers.indexOf(position)), position].map((at) => job.steps[at]?.name);
      throw new FanjoinError('job', `The steps read one another in a circle: ${circle.join(' → ')}.`);
    }
    const given = known(job.steps[position]);
    const step = await inStep(given, () => narrowed(given, job, session));
    for (const origin of originsOf(step)) if (typeof origin === 'number') await visit(origin, [...readers, position]);
    ordered.set(position, step);
  };
  for (const position of job.steps.keys()) await visit(position, []);
  return ordered;
}

async function narrowed(step: Step, { tables, params, steps, code }: Job, session: Session): Promise<Step> {
  if (step.kind !== 'sql') return step;
  // Outside code any step may be read, and so may be the one that a misspelt name means.
  const others = code ? [] : steps.flatMap(({ name }) => name || []);
  const names = new Set([...Object.keys({ ...tables, ...step.from }), ...others]);
  const { tree } = await parseChecked(step.sql, [...names], params, session);
  const read = tablesRead(tree);
  const from = Object.entries(step.from).filter(([name]) => read.some((ref) => sameName(ref.table_name, name)));
  return { ...step, from: Object.fromEntries(from) };
}

/** Does some of a step's planning, so that a mistake says which step it is in. */
export function inStep<T>({ name }: Step, work: () => Promise<T>): Promise<T> {
  return within(name && `In ${name}`, work);
}

/** Puts `place` before the message of a mistake, which keeps its class. */
export async function within<T>(place: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (thrown) {
    const isOverflow = thrown instanceof RangeError && thrown.message.includes('call stack');
    const error = isOverflow ? new FanjoinError('job', TOO_COMPLEX) : thrown;
    if (place && error instanceof FanjoinError) error.message = `${place}: ${error.message}`;
    throw error;
  }
}

const TOO_COMPLEX =
  'SQL: it has too many joins, subqueries or windows on one path to be planned. Divide it into steps.';
