import { paginateGetPartitions, type StorageDescriptor, type Table } from '@aws-sdk/client-glue';
import pMap from 'p-map';
import { columnKey } from '../../formats/column-names.ts';
import type { ReadContext } from '../../formats/format.ts';
import { glueFailure, withGlue } from '../../iceberg/catalogs/glue-client.ts';
import type { MappedField } from '../../model/overlay.ts';
import { NULL_FOLDER } from '../../store/partition-folders.ts';
import { joinPath, resolvePath } from '../../store/paths.ts';
import type { Store } from '../../store/store.ts';
import { LISTS_AT_ONCE, type ListRequest } from '../listing/lister.ts';
import { spelledOut } from '../nested-fields.ts';
import { isHidden } from '../paths.ts';
import { refusePartsOfTables } from '../providers/logged-tables.ts';
import { checkCount } from '../providers/loose-files.ts';
import type { DataFile, Partition, Snapshot } from '../providers/provider.ts';
import { markerAt, type TableKind } from '../providers/registry.ts';
import { prunableColumns, prune } from '../prune.ts';
import { hiveField } from './hive-types.ts';
import { dialectOf, isOn, type Refuse } from './serdes.ts';

interface Place {
  readonly storage: StorageDescriptor;
  readonly partition?: Partition;
}

/** A table whose columns and partitions Glue declares, and whose rows are whatever files lie in those folders. */
export async function pinHive(
  request: ListRequest,
  table: Table,
  refuse: Refuse,
  context: ReadContext,
): Promise<Snapshot> {
  const { name, spec, wanted } = request;
  const { StorageDescriptor: storage = {}, Parameters: properties = {}, PartitionKeys: keys = [] } = table;
  if (isOn(properties.transactional)) refuse("Hive's transactions");
  if (isOn(properties['projection.enabled'])) refuse('partition projection');
  const dialect = dialectOf(storage, properties, refuse);
  const fieldOf = ({ Name = '', Type = '' }: { Name?: string; Type?: string }): MappedField => {
    const field = hiveField(Name, Type);
    return field && !(field.children && dialect.format === 'csv')
      ? field
      : refuse(`a column, ${Name}, of the type ${Type}`);
  };
  const partitionColumns = keys.map(fieldOf);
  const partitionBy = partitionColumns.map((column) => column.name);
  const stored = (storage.Columns ?? []).map(fieldOf).filter((column) => !partitionBy.includes(column.name));
  if (stored.length === 0) refuse('no columns');

  const known = prunableColumns(partitionColumns, spec, wanted).map((column) => ({ ...column, inPath: true }));
  const places =
    keys.length > 0 ? await prune(await partitionsOf(table), known, wanted, context.session) : [{ storage }];
  for (const place of places) {
    const isAlike =
      !place.storage.SerdeInfo ||
      JSON.stringify(dialectOf(place.storage, properties, refuse)) === JSON.stringify(dialect);
    if (!isAlike) refuse(`a partition, ${place.storage.Location}, in another format than its own`);
  }
  const folders = places.map(({ storage, partition }: Place) => ({
    folder: s3Folder(storage.Location, refuse),
    partition,
  }));
  const { format, ...defaults } = dialect;
  const columns = await spelledOut([...stored, ...partitionColumns], name, context.session);
  const names = format === 'csv' ? (storage.Columns ?? []).map(({ Name = '' }) => Name) : undefined;
  return {
    files: await filesIn(name, folders, context.store),
    schema: {
      settings: { format, closed: true, columns: names, declared: stored.map((column) => columnKey(column.name)) },
      columns,
      partitionBy,
    },
    defaults,
  };
}

/** Whoever may edit a catalog must not get a file of the machine that runs the job. */
export function s3Folder(location: string | undefined, refuse: Refuse): string {
  if (!location || !/^s3[an]?:\/\/[^/]/.test(location)) return refuse(`a location outside S3 (${location || 'none'})`);
  return joinPath(resolvePath('/', location), '');
}

async function partitionsOf({ DatabaseName, Name, PartitionKeys = [] }: Table): Promise<Place[]> {
  const places: Place[] = [];
  await withGlue(async (client) => {
    const pages = paginateGetPartitions({ client }, { DatabaseName, TableName: Name, ExcludeColumnSchema: true });
    for await (const { Partitions = [] } of pages) {
      for (const { Values = [], StorageDescriptor: storage = {} } of Partitions) {
        const pairs = PartitionKeys.map((key, at) => [
          key.Name,
          Values[at] === NULL_FOLDER ? null : (Values[at] ?? null),
        ]);
        places.push({ storage, partition: Object.fromEntries(pairs) });
      }
    }
  }).catch((error) => Promise.reject(glueFailure(error, `list the partitions of ${DatabaseName}.${Name}`)));
  return places;
}

async function filesIn(
  name: string,
  folders: readonly { folder: string; partition?: Partition }[],
  store: Store,
): Promise<DataFile[]> {
  const files: DataFile[] = [];
  const marked = new Map<string, TableKind>();
  const list = async ({ folder, partition }: (typeof folders)[number]): Promise<void> => {
    for await (const { path, bytes, version } of store.list(folder)) {
      const marker = markerAt(path, folder);
      if (marker) marked.set(marker.folder, marker.kind);
      if (bytes > 0 && !isHidden(path.slice(folder.length)))
        checkCount(name, files.push({ path, bytes, version, partition }));
    }
  };
  await pMap(folders, list, { concurrency: LISTS_AT_ONCE });
  const paths = files.map(({ path }) => path);
  await refusePartsOfTables(name, { root: folders[0]?.folder ?? '', isPartial: false }, paths, marked, store);
  return files.sort((a, b) => (a.path < b.path ? -1 : 1));
}
