export type { Schedule } from '../functions/schedule.ts';
export { Fanjoin } from './fanjoin.ts';
export type { CatalogTables, FanjoinProps, NamedJob } from './props.ts';
