import type { Failure } from './errors.ts';

declare const FANJOIN_BUILD: string | undefined;

/** A digest of the engine's source and of DuckDB's version, filled in by the bundler. */
export const BUILD: string = typeof FANJOIN_BUILD === 'undefined' ? 'unbundled' : FANJOIN_BUILD;

export const UPGRADED: Failure = {
  kind: 'run',
  message: 'fanjoin was upgraded while this run was under way. Run the job again.',
};
