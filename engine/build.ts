declare const FANJOIN_BUILD: string | undefined;

/** A digest of the engine's source and of DuckDB's version, filled in by the bundler. */
export const BUILD: string = typeof FANJOIN_BUILD === 'undefined' ? 'unbundled' : FANJOIN_BUILD;
