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
  /** Matches the markers whose arrival makes a new version. */
  readonly commit?: RegExp;
  /** Matches the markers that may stand as the table's path. */
  readonly opensFrom?: RegExp;
  /** Without it, such tables are refused. */
  load?(): Promise<TableProvider>;
}

/**
 * Whatever none of these claims is loose files. Of two in one folder the earlier counts: a Delta table may keep
 * Iceberg's metadata too, which can be behind its log.
 */
export const TABLE_KINDS: readonly TableKind[] = [
  {
    title: 'a Delta Lake table',
    format: 'delta',
    log: '_delta_log/',
    commit: /\/\d{20}\.json$/,
    marker: /(?<=\/)_delta_log\/(\d[^/]*|_last_checkpoint)$/,
    load: async () => (await import('../delta/delta.ts')).delta,
  },
  {
    title: 'an Iceberg table',
    format: 'iceberg',
    log: 'metadata/',
    commit: /\.(metadata\.json(\.gz)?|text)$/,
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
  {
    title: 'a DynamoDB export',
    marker: /(?<=\/)manifest-files\.json$/,
    opensFrom: /\/manifest-files\.json$/,
    load: async () => (await import('../exports/dynamodb.ts')).dynamodb,
  },
  {
    title: 'a Redshift UNLOAD',
    marker: /(?<=\/)[^/]*manifest$/,
    opensFrom: /manifest$/,
    load: async () => (await import('../exports/redshift.ts')).redshift,
  },
  {
    title: 'an S3 Inventory',
    marker: /(?<=\/)(\d{4}-\d\d-\d\dT\d\d-\d\dZ\/)?manifest\.json$/,
    opensFrom: /\/manifest\.json$/,
    load: async () => (await import('../exports/inventory.ts')).inventory,
  },
];

/** The table that an object shows to be at or below `root`, if it is a marker. */
export function markerAt(path: string, root = ''): { folder: string; kind: TableKind } | undefined {
  const start = Math.max(0, root.length - 1);
  const rest = path.slice(start);
  const kind = TABLE_KINDS.find(({ marker }) => marker.test(rest));
  return kind && { folder: path.slice(0, start + rest.search(kind.marker)), kind };
}
