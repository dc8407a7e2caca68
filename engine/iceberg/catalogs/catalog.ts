import type { Address } from '../../model/job.ts';
import type { Store } from '../../store/store.ts';
import { normalizeMetadata, type PartitionSpec } from '../metadata.ts';
import { allFields, type Schema } from '../schema.ts';
import { type IcebergTable, tableAt } from '../table.ts';
import type { Update } from '../updates.ts';

/** Keeps the pointer to one table's current metadata, and swaps it in one step. */
export interface Catalog {
  /** Undefined if there is no such table. */
  load(purpose: 'read' | 'write'): Promise<IcebergTable | undefined>;
  /** A new, empty table for `commit` to start from. Undefined if another writer has just made one. */
  create(definition: Definition): Promise<IcebergTable | undefined>;
  /**
   * False if the table has changed since `base`. Throws `UnknownOutcome` if the reply was lost, and the caller must
   * then load the table to find out. Any other error means that nothing was committed.
   */
  commit(base: IcebergTable, updates: readonly Update[]): Promise<boolean>;
  /** Finishes a commit that was made, but may have been cut short. */
  confirm?(table: IcebergTable): Promise<void>;
}

export interface Definition {
  /** A REST catalog chooses its own. */
  readonly uuid: string;
  readonly schema: Schema;
  readonly spec: PartitionSpec;
}

export class UnknownOutcome extends Error {
  override readonly name: string = 'UnknownOutcome';
}

export const NEW_TABLE_PROPERTIES = { 'write.format.default': 'parquet' };

export async function openCatalog({ path, catalog, table = '' }: Address, store: Store): Promise<Catalog> {
  const location = path?.replace(/\/+$/, '') || undefined;
  if (catalog === undefined) return new (await import('./folder.ts')).FolderCatalog(location as string, store);
  if (catalog === 'glue') return new (await import('./glue.ts')).GlueCatalog(table, location, store);
  return new (await import('./rest.ts')).RestCatalog(catalog, table, location);
}

/** A table that exists only in memory until its first commit. */
export function unbornTable(location: string, { uuid, schema, spec }: Definition): IcebergTable {
  const metadata = {
    'format-version': 2,
    'table-uuid': uuid,
    location,
    'last-column-id': Math.max(...allFields(schema).map(({ id }) => id)),
    schemas: [schema],
    'partition-specs': [spec],
    properties: NEW_TABLE_PROPERTIES,
  };
  return tableAt(undefined, normalizeMetadata(metadata, location));
}
