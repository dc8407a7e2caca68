import { FanjoinError, known } from '../errors.ts';
import type { OutputSpec } from '../model/job.ts';
import { originsOf, type Program, type SqlStep, type Step } from '../model/step.ts';
import { suggest } from '../suggest.ts';
import { parse } from './parse.ts';
import { declaredSchema, stepsSchema } from './schema.ts';

interface CheckedProgram extends Program {
  /** The last step of a job file gives the job's result, so its output is the job's. */
  readonly lastOutput?: OutputSpec;
}

/** The steps of a job that has `sql`, or else a mapping of `steps`. */
export function sqlProgram(sql: string | undefined, given: unknown, tables: readonly string[]): CheckedProgram {
  const entries = Object.entries(sql ? { '': { sql } } : parse(stepsSchema, given, ['steps']));
  const names = entries.map(([name]) => name);
  refuseNamesAlike([...tables, ...names], 'With the tables, steps');
  const steps = entries.map(([name, keys]): SqlStep => {
    // The planner, which parses the SQL, keeps those that it really reads.
    const text = keys.sql.toLowerCase().replaceAll('""', '"');
    const mentioned = [...names.entries()].filter(([, other]) => other !== '' && text.includes(other.toLowerCase()));
    const from = Object.fromEntries(mentioned.map(([position, other]) => [other, position]));
    return { kind: 'sql', name, ...keys, from, types: [] };
  });
  const { output: lastOutput, ...last } = known(steps.pop());
  return { steps: [...steps, last], result: steps.length, lastOutput };
}

/** The steps that a TypeScript job has declared. */
export function codeProgram(program: Program, tables: readonly string[]): CheckedProgram {
  const steps = program.steps.map((step): Step => {
    for (const origin of originsOf(step)) {
      if (typeof origin === 'number' || tables.includes(origin)) continue;
      throw new FanjoinError(
        'job',
        `There is no table "${origin}" for ${step.name} to read. ${suggest(origin, tables)}`,
      );
    }
    if (step.kind === 'sql') refuseNamesAlike([...tables, ...Object.keys(step.from)], `With the tables, ${step.name}`);
    return { ...step, ...parse(declaredSchema, step, ['steps', step.name]) };
  });
  return { ...program, steps };
}

export function refuseNamesAlike(names: readonly string[], key: string): void {
  const seen = new Set<string>();
  for (const name of names) {
    if (seen.has(name.toLowerCase())) {
      throw new FanjoinError('job', `${key} has "${name}" twice. SQL ignores letter case in names, so rename one.`);
    }
    seen.add(name.toLowerCase());
  }
}
