import { randomUUID } from 'node:crypto';
import {
  type Column,
  CreateTableCommand,
  GetDatabaseCommand,
  type GlueServiceException,
  type Table,
  type TableInput,
  UpdateTableCommand,
} from '@aws-sdk/client-glue';
import { FanjoinError, messageOf } from '../../errors.ts';
import type { Store } from '../../store/store.ts';
import { jsonText } from '../json.ts';
import { currentSchema, type Metadata } from '../metadata.ts';
import { fixedLength, type IcebergType } from '../schema.ts';
import { type IcebergTable, newLocation, readMetadata, resolve, storePath, tableAt } from '../table.ts';
import { nextMetadata, type Update } from '../updates.ts';
import { type Catalog, type Definition, UnknownOutcome, unbornTable } from './catalog.ts';
import { getGlueTable, glueFailure, glueName, withGlue } from './glue-client.ts';
import { versionOf } from './metadata-files.ts';

const LOST_RACES = ['ConcurrentModificationException', 'VersionMismatchException', 'AlreadyExistsException'];
const PASSING_FAULTS = ['ThrottlingException', 'OperationTimeoutException'];

/** Where Glue's names for types are not Iceberg's. */
const HIVE_TYPES: Readonly<Record<string, string>> = {
  long: 'bigint',
  time: 'string',
  uuid: 'string',
  timestamptz: 'timestamp',
};

/** The pointer is a parameter of a Glue table, which is swapped only if the table's `VersionId` is unchanged. */
export class GlueCatalog implements Catalog {
  readonly #database: string;
  readonly #name: string;
  readonly #location: string | undefined;
  readonly #store: Store;

  constructor(table: string, location: string | undefined, store: Store) {
    ({ database: this.#database, name: this.#name } = glueName(table));
    this.#location = location;
    this.#store = store;
  }

  async load(purpose: 'read' | 'write'): Promise<IcebergTable | undefined> {
    const table = await getGlueTable(this.#database, this.#name);
    if (!table) {
      // Known before the run's work is done, and not after.
      if (purpose === 'write') await this.#newLocation();
      return undefined;
    }
    const pointer = table.Parameters?.metadata_location;
    if (!pointer) {
      throw new FanjoinError('job', `${this.#title} in Glue is not an Iceberg table: it has no metadata_location.`);
    }
    const file = storePath(pointer);
    return tableAt(file, await readMetadata(file, this.#store));
  }

  async create(definition: Definition): Promise<IcebergTable> {
    return unbornTable(await this.#newLocation(), definition);
  }

  async commit(base: IcebergTable, updates: readonly Update[]): Promise<boolean> {
    const current = await getGlueTable(this.#database, this.#name);
    const previous = current?.Parameters?.metadata_location;
    if ((previous && storePath(previous)) !== base.file) return false;
    const metadata = nextMetadata(base.metadata, updates, previous);
    const version = String(previous ? versionOf(previous) + 1 : 0).padStart(5, '0');
    const location = newLocation(base, 'metadata', `${version}-${randomUUID()}.metadata.json`);
    await this.#store.write(resolve(base, location), jsonText(metadata), { durable: true });
    try {
      await this.#swap(current, tableInput(this.#name, current, metadata, location));
      return true;
    } catch (error) {
      const { name, $fault } = error as GlueServiceException;
      if ($fault !== 'client' || PASSING_FAULTS.includes(name)) {
        throw new UnknownOutcome(messageOf(error), { cause: error });
      }
      await this.#discard(base, location).catch(() => {});
      if (LOST_RACES.includes(name)) return false;
      throw glueFailure(error, `write ${this.#title}`);
    }
  }

  async #swap(current: Table | undefined, TableInput: TableInput): Promise<void> {
    const request = { DatabaseName: this.#database, TableInput };
    // Without SkipArchive, Glue keeps every version until the account's quota stops all commits.
    const update = { ...request, VersionId: current?.VersionId, SkipArchive: true };
    await withGlue<unknown>(
      (glue) => (current ? glue.send(new UpdateTableCommand(update)) : glue.send(new CreateTableCommand(request))),
      1,
    );
  }

  /** Left there, a rejected file would put the folder's current version in doubt. A proxy may have sent it twice. */
  async #discard(base: IcebergTable, location: string): Promise<void> {
    const table = await getGlueTable(this.#database, this.#name);
    if (!Object.values(table?.Parameters ?? {}).includes(location)) await this.#store.delete([resolve(base, location)]);
  }

  async #newLocation(): Promise<string> {
    if (this.#location) return this.#location;
    const { Database } = await withGlue((glue) => glue.send(new GetDatabaseCommand({ Name: this.#database }))).catch(
      (error: unknown) => Promise.reject(glueFailure(error, `find the database ${this.#database}`)),
    );
    if (Database?.LocationUri) return `${Database.LocationUri.replace(/\/+$/, '')}/${this.#name}`;
    const advice = 'Set output.path to say where to create it.';
    throw new FanjoinError('job', `${this.#title} is not in Glue, and its database has no location. ${advice}`);
  }

  get #title(): string {
    return `${this.#database}.${this.#name}`;
  }
}

/** An update replaces the whole table, so whatever others have set is sent back. */
function tableInput(Name: string, current: Table | undefined, metadata: Metadata, location: string): TableInput {
  const previous = current?.Parameters?.metadata_location;
  return {
    Name,
    TableType: 'EXTERNAL_TABLE',
    Description: current?.Description,
    Owner: current?.Owner,
    Retention: current?.Retention,
    Parameters: {
      ...current?.Parameters,
      table_type: 'ICEBERG',
      metadata_location: location,
      ...(previous && { previous_metadata_location: previous }),
    },
    StorageDescriptor: {
      ...current?.StorageDescriptor,
      Location: metadata.location,
      Columns: glueColumns(metadata, current?.StorageDescriptor?.Columns ?? []),
    },
  };
}

function glueColumns(metadata: Metadata, existing: readonly Column[]): Column[] {
  return currentSchema(metadata).fields.map(({ id, name, type, required, doc }) => ({
    Name: name,
    Type: hiveType(type),
    Comment: doc ?? existing.find((column) => column.Name === name.toLowerCase())?.Comment,
    Parameters: {
      'iceberg.field.id': String(id),
      'iceberg.field.optional': String(!required),
      'iceberg.field.current': 'true',
    },
  }));
}

function hiveType(type: IcebergType): string {
  if (typeof type === 'string') return fixedLength(type) ? 'binary' : (HIVE_TYPES[type] ?? type.replaceAll(' ', ''));
  if (type.type === 'list') return `array<${hiveType(type.element)}>`;
  if (type.type === 'map') return `map<${hiveType(type.key)},${hiveType(type.value)}>`;
  return `struct<${type.fields.map((field) => `${field.name}:${hiveType(field.type)}`).join(',')}>`;
}
