export type { Schedule } from '../functions/schedule.ts';
export { Fanjoin } from './fanjoin.ts';
export type { FanjoinProps, NamedJob } from './props.ts';
