import type { TableProvider } from './provider.ts';

export interface TableKind {
  /** Matches the end of a path that shows a table of this kind to be in the folder before it. */
  readonly marker: RegExp;
  load(): Promise<TableProvider>;
}

/** Whatever none of these claims is loose files. */
export const TABLE_KINDS: readonly TableKind[] = [
  { marker: /(?<=\/)_manifest\.json$/, load: async () => (await import('./output.ts')).output },
];
