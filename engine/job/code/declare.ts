import { inspect } from 'node:util';
import { digest } from '../../digest.ts';
import { FanjoinError } from '../../errors.ts';
import { COLUMN_TYPES, columnType } from '../../model/code-values.ts';
import type { Column } from '../../model/column.ts';
import type { Origin, ReduceStep, Step } from '../../model/step.ts';
import { suggest } from '../../suggest.ts';
import type { Lookup, Rows } from './types.ts';

export type UserFunction = (...values: unknown[]) => unknown;

const HOOKS = ['setup', 'cleanup', 'combine', 'partition'] as const;

/** A step's functions. `main` is its mapper or reducer. */
export type Functions = Partial<Record<'main' | (typeof HOOKS)[number], UserFunction>>;

/** What a job's `steps` function builds. The steps' outputs and checks are as the user wrote them. */
export interface Outline {
  readonly steps: Step[];
  readonly functions: Functions[];
  readonly result: number;
}

interface Options extends Functions, Pick<Step, 'output' | 'checks' | 'expect'> {
  readonly name?: string;
  readonly emits?: unknown;
  readonly types?: unknown;
  readonly from?: Record<string, unknown>;
  readonly lookups?: Record<string, Lookup | undefined>;
  readonly volatile?: boolean;
  readonly reads?: unknown;
  readonly groupBy?: unknown;
  readonly orderBy?: object;
  readonly anyOrder?: boolean;
}

const CODE_KEYS = ['name', 'output', 'checks', 'emits', 'lookups', 'setup', 'cleanup', 'volatile'];
const KEYS: Record<Step['kind'], readonly string[]> = {
  map: [...CODE_KEYS, 'reads'],
  reduce: [...CODE_KEYS, 'groupBy', 'orderBy', 'anyOrder', 'combine', 'partition'],
  sql: ['name', 'output', 'checks', 'expect', 'from', 'types'],
};

let underWay: Omit<Outline, 'result'> | undefined;

/** Calls a job's `steps` function, and collects every step that it declares. */
export function outline(build: (tables: Record<string, Rows<never>>) => unknown): Outline {
  const declared = { steps: [], functions: [] };
  underWay = declared;
  try {
    // Flags may add tables, so their names are checked later, with the whole job.
    const anyTable = new Proxy({}, { get: (_, name) => ({ origin: name }) });
    const result = (build(anyTable) as Rows | undefined)?.origin;
    if (typeof result !== 'number') refuse('steps must return the result of map, reduce or sql, and cannot be async.');
    return { ...declared, result };
  } finally {
    underWay = undefined;
  }
}

/** Stands for all that a worker's steps must share with the planned ones. */
export function outlineDigest(steps: readonly Step[]): string {
  return digest(steps.map((step) => ({ ...step, output: undefined, checks: undefined, expect: undefined })));
}

export function declareStep(kind: Step['kind'], input: unknown, options: object, main?: unknown): Rows<never> {
  if (!underWay) refuse(`Call ${kind} inside the steps function of defineJob.`);
  if (typeof options !== 'object' || !options) refuse(`${kind} takes its options as the second argument.`);
  for (const key of Object.keys(options)) {
    if (!KEYS[kind].includes(key)) refuse(`${kind} has no option "${key}". ${suggest(key, KEYS[kind])}`);
  }
  const functions: Functions = { ...options, main: main as UserFunction };
  if (kind !== 'sql' && typeof main !== 'function') refuse(`${kind} takes a function as the third argument.`);
  for (const hook of HOOKS) {
    const given = functions[hook];
    if (given !== undefined && typeof given !== 'function')
      refuse(`${hook} must be a function, not ${inspect(given)}.`);
  }
  const origin = underWay.steps.length;
  underWay.steps.push(describe(kind, input, { ...options, name: (options as Options).name ?? `step ${origin + 1}` }));
  underWay.functions.push(functions);
  return { origin };
}

function describe(kind: Step['kind'], input: unknown, options: Options): Step {
  const named = { name: String(options.name), output: options.output, checks: options.checks, expect: options.expect };
  if (kind === 'sql') {
    if (typeof input !== 'string') refuse(`sql takes one SELECT, as a string, not ${inspect(input)}.`);
    return { kind, ...named, sql: input, from: stepsByName(options.from), types: shape(options.types ?? {}, 'types') };
  }
  const inputs: unknown[] = kind === 'reduce' && Array.isArray(input) ? input : [input];
  const common = {
    ...named,
    inputs: inputs.map((rows) => originOf(rows, `${kind} reads`)),
    emits: shape(options.emits, 'emits'),
    lookups: lookupsOf(options),
    volatile: Boolean(options.volatile),
  };
  if (common.inputs.length === 0) refuse('reduce needs at least one input.');
  if (common.emits.length === 0) refuse('emits needs at least one column.');
  if (kind === 'map')
    return { kind, ...common, ...(options.reads !== undefined && { reads: names(options, 'reads') }) };
  const orderBy = orderOf(options);
  const hooks = { hasCombiner: options.combine !== undefined, hasPartitioner: options.partition !== undefined };
  return {
    kind,
    ...common,
    groupBy: names(options, 'groupBy'),
    orderBy,
    anyOrder: Boolean(options.anyOrder),
    ...hooks,
  };
}

function lookupsOf({ lookups }: Options): ReduceStep['lookups'] {
  return Object.entries(lookups ?? {}).map(([name, lookup]) => {
    if (typeof lookup?.key !== 'string') refuse(`lookups.${name} must be of the form lookup(table, 'column').`);
    return { name, from: originOf(lookup.rows, 'lookup reads'), key: lookup.key };
  });
}

function orderOf({ orderBy }: Options): ReduceStep['orderBy'] {
  return Object.entries(orderBy ?? {}).map(([column, direction]) => {
    if (direction !== 'asc' && direction !== 'desc')
      refuse(`orderBy must be like { time: 'asc', id: 'desc' }, not ${inspect(orderBy)}.`);
    return { column, descending: direction === 'desc' };
  });
}

function stepsByName(from: Options['from'] = {}): Record<string, number> {
  const entries = Object.entries(from).flatMap(([name, rows]) => {
    const origin = originOf(rows, `from.${name} must be`);
    if (origin === name) return [];
    if (typeof origin === 'string') refuse(`from.${name} is the table ${origin}, which SQL reads by its own name.`);
    return [[name, origin] as const];
  });
  return Object.fromEntries(entries);
}

function originOf(rows: unknown, subject: string): Origin {
  const origin = (rows as Rows | undefined)?.origin;
  return origin ?? refuse(`${subject} a table that steps was given, or the result of a step, not ${inspect(rows)}.`);
}

function names(options: Options, key: 'reads' | 'groupBy'): string[] {
  const list = options[key];
  if (!Array.isArray(list) || list.some((name) => typeof name !== 'string'))
    refuse(`${key} must be a list of column names, such as ['user_id'], not ${inspect(list)}.`);
  return [...new Set(list)];
}

function shape(types: unknown, key: string): Column[] {
  if (typeof types !== 'object' || !types || Array.isArray(types))
    refuse(`${key} must give each column its type, as in { id: 'BIGINT', city: 'VARCHAR' }, not ${inspect(types)}.`);
  const seen = new Set<string>();
  return Object.entries(types).map(([name, given]) => {
    if (name === '') refuse(`${key} has a column with an empty name. Give it one.`);
    if (seen.has(name.toLowerCase()))
      refuse(`${key} has "${name}" twice. SQL ignores letter case in names, so rename one.`);
    seen.add(name.toLowerCase());
    return { name, type: checkedType(given, `${key}.${name}`) };
  });
}

export function checkedType(given: unknown, key: string): string {
  const type = String(given).replace(' ', '');
  return columnType(type) === type ? type : refuse(`${key} is ${inspect(given)}. Choose from: ${COLUMN_TYPES}.`);
}

function refuse(message: string): never {
  throw new FanjoinError('job', message);
}
