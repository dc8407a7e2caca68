import { FanjoinError } from '../../errors.ts';
import type { ReadContext } from '../../formats/format.ts';
import { type Bounded, rangeInFile } from '../../iceberg/bounds.ts';
import { openCatalog } from '../../iceberg/catalogs/catalog.ts';
import { METADATA_FILE } from '../../iceberg/catalogs/metadata-files.ts';
import { type LiveFile, liveFiles } from '../../iceberg/live-files.ts';
import { mappedFields, overlayOf, pinned } from '../../iceberg/mapping.ts';
import type { Snapshot as IcebergSnapshot, Metadata } from '../../iceberg/metadata.ts';
import { type Alternatives, restrictionsFrom } from '../../iceberg/restrictions.ts';
import { type Field, withSqlNames } from '../../iceberg/schema.ts';
import { chooseSnapshot } from '../../iceberg/snapshots.ts';
import { TableStatistics } from '../../iceberg/statistics.ts';
import { type IcebergTable, tableAround } from '../../iceberg/table.ts';
import { toText, type Value } from '../../iceberg/values.ts';
import type { Store } from '../../store/store.ts';
import type { ListRequest } from '../listing/lister.ts';
import { estimatesOf } from '../statistics.ts';
import type { DataFile, Snapshot, TableProvider } from './provider.ts';

/** The types whose values a partition gives as plainly as a folder's name does. */
const PLAIN_TYPES = ['int', 'long', 'string', 'date', 'boolean'];

export interface IcebergRead {
  readonly snapshot: IcebergSnapshot | undefined;
  readonly fields: readonly Field[];
  readonly wanted: Alternatives;
  /** The lower-case names of the columns whose bounds each file is to carry. */
  readonly bounded?: ReadonlySet<string>;
}

export const iceberg: TableProvider = {
  async pin(request, context) {
    const { name, spec, folder } = request;
    const [path = ''] = spec.path;
    const table = METADATA_FILE.test(path)
      ? await tableAround(path, context.store)
      : await (await openCatalog({ path: folder }, context.store)).load('read');
    if (table) return pinIceberg(request, table, context);
    throw new FanjoinError('job', `Table ${name}: there is no Iceberg metadata file in ${folder}metadata/.`);
  },
};

/** The files of the snapshot that the job asks for, less those that it cannot want. */
export async function pinIceberg(
  { name, spec, wanted }: ListRequest,
  table: IcebergTable,
  { store, session }: ReadContext,
): Promise<Snapshot> {
  const asOf = spec.asOf === undefined ? undefined : Date.parse(spec.asOf);
  const { snapshot, schema } = chooseSnapshot(table.metadata, { version: spec.version, asOf }, name);
  // A column that is declared to be of another type may be in another order.
  const declared = Object.keys(spec.types ?? {}).map((column) => column.toLowerCase());
  const comparable = withSqlNames(schema.fields).filter((field) => !declared.includes(field.name.toLowerCase()));
  const compared = wanted.flat().flatMap(({ comparison, columns }) => (comparison ? columns : []));
  const read = {
    snapshot,
    fields: schema.fields,
    wanted: await restrictionsFrom(wanted, comparable, session),
    bounded: new Set(compared.map((column) => column.toLowerCase())),
  };
  return snapshotOf(table, read, store);
}

export async function snapshotOf(table: IcebergTable, read: IcebergRead, store: Store): Promise<Snapshot> {
  const { metadata } = table;
  const fields = withSqlNames(read.fields);
  const primitives = fields.filter((field): field is Field & Bounded => typeof field.type === 'string');
  const constants = primitives.filter((field) => PLAIN_TYPES.includes(field.type) && alwaysPartitions(metadata, field));
  const bounded = primitives.filter(({ name, type }) => read.bounded?.has(name.toLowerCase()) && type !== 'binary');
  const statistics = new TableStatistics(primitives);
  const keep = ({ entry, partitioning, deletes }: LiveFile): DataFile => {
    statistics.add(entry, partitioning);
    const overlay = overlayOf(table, entry, partitioning, deletes);
    const bounds = bounded.map((field) => {
      const { min, max } = rangeInFile(entry, partitioning, field);
      const text = (value?: Value): string | undefined => (value === undefined ? value : toText(field.type, value));
      return [field.name.toLowerCase(), { min: text(min), max: text(max) }];
    });
    const partition = constants.map(({ id, name }) => [name, overlay.values?.[id] ?? null]);
    return {
      ...pinned(table, entry),
      overlay,
      ...(partition.length > 0 && { partition: Object.fromEntries(partition) }),
      ...(bounds.length > 0 && { bounds: Object.fromEntries(bounds) }),
    };
  };
  const files = await liveFiles(table, read.snapshot, read.wanted, keep, store);
  return {
    id: read.snapshot?.['snapshot-id'].toString(),
    files,
    schema: {
      settings: { format: 'parquet', closed: true },
      columns: mappedFields(metadata, fields).map((field) => ({
        ...field,
        ...estimatesOf([statistics.of(field.id)], statistics.rows),
      })),
      partitionBy: constants.map(({ name }) => name),
      rows: statistics.rows,
    },
  };
}

function alwaysPartitions(metadata: Metadata, { id }: Field): boolean {
  return metadata['partition-specs'].every(({ fields }) =>
    fields.some((field) => field['source-id'] === id && field.transform === 'identity'),
  );
}
