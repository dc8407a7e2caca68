import type { Notation, Rule } from '../../../model/rule.ts';
import { boolean, booleans } from './boolean.ts';
import { date, dates, timestamp } from './date.ts';
import { decimal, double, integer, numbers } from './number.ts';
import { time, times } from './time.ts';
import type { Family, ValueType } from './value-type.ts';

/** Text needs no rules, and what is nested is made of these. */
export const TYPES: Partial<Record<Rule['kind'], ValueType>> = {
  boolean,
  integer,
  decimal,
  double,
  date,
  timestamp,
  time,
};

export const FAMILIES: readonly Family[] = [booleans, times, dates, numbers];

export function familyOf(notation: Notation | undefined): Family | undefined {
  return FAMILIES.find(({ notations }) => notations.includes(notation as Notation));
}
