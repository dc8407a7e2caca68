export { Fanjoin } from './fanjoin.ts';
export type { FanjoinProps, NamedJob } from './props.ts';
