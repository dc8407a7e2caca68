import type { TableProvider } from './provider.ts';

export interface TableKind {
  /** As in "… is an Iceberg table". */
  readonly title: string;
  /** The value of a table's `format` that asks for it. */
  readonly format?: string;
  /** Matches the end of a path that shows a table of this kind to be in the folder before it. */
  readonly marker: RegExp;
  /** The sub-folder whose log says which files count. Such a table is read whole and alone, or not at all. */
  readonly log?: string;
  /** Matches the markers that may stand as the table's path. */
  readonly opensFrom?: RegExp;
  /** Without it, such tables are refused. */
  load?(): Promise<TableProvider>;
}

/** Whatever none of these claims is loose files. */
export const TABLE_KINDS: readonly TableKind[] = [
  { title: 'a Delta Lake table', log: '_delta_log/', marker: /(?<=\/)_delta_log\/(\d[^/]*|_last_checkpoint)$/ },
  {
    title: 'an Iceberg table',
    format: 'iceberg',
    log: 'metadata/',
    opensFrom: /\/metadata\/[^/]+\.metadata\.json(\.gz)?$/,
    load: async () => (await import('./iceberg.ts')).iceberg,
    marker: /(?<=\/)metadata\/(v?\d[^/]*\.metadata\.json(\.gz)?|version-hint\.text|[^/]*-m\d+\.avro)$/,
  },
  { title: 'a Hudi table', log: '.hoodie/', marker: /(?<=\/)\.hoodie(\/|_partition_metadata)/ },
  {
    title: "a job's output",
    marker: /(?<=\/)_manifest\.json$/,
    load: async () => (await import('./output.ts')).output,
  },
];

/** The table that an object shows to be there, if it is a marker. */
export function markerAt(path: string): { folder: string; kind: TableKind } | undefined {
  const kind = TABLE_KINDS.find(({ marker }) => marker.test(path));
  return kind && { folder: path.slice(0, path.search(kind.marker)), kind };
}
