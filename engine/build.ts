declare const FANJOIN_BUILD: string;

/** A digest of the engine's source and of DuckDB's version, filled in by the bundler. */
export const BUILD: string = FANJOIN_BUILD;
