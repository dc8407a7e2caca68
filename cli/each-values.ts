import { FanjoinError } from '../engine/errors.ts';
import { formatCount } from '../engine/units.ts';

const MAX_VALUES = 10_000;
const DAY_MS = 24 * 60 * 60 * 1000;
const DATE = /^\d{4}-\d\d-\d\d$/;
const INTEGER = /^-?\d{1,15}$/;
const FORMS = 'day=2026-06-01..2026-06-30, hour=0..23 or shop=a,b,c';

export interface Each {
  readonly param: string;
  /** Text, as those of `--param` are. */
  readonly values: readonly string[];
}

/** Reads the value of `--each`. Each item of a list may be a range. */
export function parseEach(text: string): Each {
  const [, param, list] = /^(\w+)=(.+)$/s.exec(text) ?? [];
  if (param === undefined || list === undefined) refuse(`takes a name and values, as in ${FORMS}, not "${text}".`);
  const values = new Set<string>();
  for (const item of list.split(',')) {
    for (const value of valuesOf(item.trim())) {
      if (values.add(value).size > MAX_VALUES) refuse(`has more than the limit of ${formatCount(MAX_VALUES)} values.`);
    }
  }
  return { param, values: [...values] };
}

function valuesOf(item: string): Iterable<string> {
  if (item === '') refuse('has an empty value.');
  const [first = '', last, ...more] = item.split('..');
  if (last === undefined) return [item];
  const areAll = (form: RegExp): boolean => more.length === 0 && form.test(first) && form.test(last);
  if (areAll(DATE)) return range(item, dayOf(first), dayOf(last), dateOf);
  if (!areAll(INTEGER)) refuse(`takes a range of dates or of whole numbers, as in ${FORMS}, not "${item}".`);
  const width = /^0\d/.test(first) ? first.length : 0;
  return range(item, Number(first), Number(last), (value) => String(value).padStart(width, '0'));
}

function* range(item: string, first: number, last: number, format: (value: number) => string): Iterable<string> {
  if (last < first) refuse(`has the range ${item}, which ends before it starts.`);
  for (let value = first; value <= last; value++) yield format(value);
}

function dayOf(date: string): number {
  const day = Date.parse(date) / DAY_MS;
  // JavaScript takes 30 February for a day in March.
  return Number.isNaN(day) || dateOf(day) !== date ? refuse(`has ${date}, which is not a date.`) : day;
}

function dateOf(day: number): string {
  return new Date(day * DAY_MS).toISOString().slice(0, 10);
}

function refuse(problem: string): never {
  throw new FanjoinError('job', `--each ${problem}`);
}
