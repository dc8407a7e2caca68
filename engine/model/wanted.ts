import type { Predicate } from './table.ts';

/**
 * The rows of a table that a job can use: for each place where it reads the table, conditions that all hold. They are
 * found before the table's columns are known, so one that names a column which the table lacks says nothing.
 */
export type Wanted = readonly (readonly Predicate[])[];

export const EVERY_ROW: Wanted = [[]];
