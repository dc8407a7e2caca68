import { FanjoinError } from '../../errors.ts';
import { type Metadata, normalizeMetadata } from '../metadata.ts';
import { type IcebergTable, storePath, tableAt } from '../table.ts';
import type { Update } from '../updates.ts';
import { type Catalog, type Definition, NEW_TABLE_PROPERTIES } from './catalog.ts';
import { bodyOf, get, post, type Reply } from './rest-client.ts';

const [NOT_FOUND, CONFLICT] = [404, 409];
/** What separates the levels of a namespace in a URL. */
const LEVEL_SEPARATOR = '\x1f';

/** The Iceberg REST protocol, which S3 Tables and Glue speak too. The catalog writes the metadata file itself. */
export class RestCatalog implements Catalog {
  readonly #url: URL;
  readonly #namespace: readonly string[];
  readonly #name: string;
  readonly #location: string | undefined;
  #prefix: Promise<string> | undefined;

  /** The URL may end with `?warehouse=`. */
  constructor(url: string, table: string, location: string | undefined) {
    const levels = table.split('.');
    if (levels.length < 2 || levels.includes('')) {
      throw new FanjoinError('job', `A table in a catalog is named namespace.name, not "${table}".`);
    }
    this.#url = new URL(url);
    this.#namespace = levels.slice(0, -1);
    this.#name = levels.at(-1) as string;
    this.#location = location;
  }

  async load(): Promise<IcebergTable | undefined> {
    const url = await this.#tablesUrl(this.#name);
    const reply = await get(url);
    return reply.status === NOT_FOUND ? undefined : tableIn(reply, url);
  }

  /**
   * AWS's catalogs cannot stage a table, so it is there, empty, before its first commit. Catalogs number nested fields
   * in ways of their own, so those are left for that commit to add.
   */
  async create({ schema, spec }: Definition): Promise<IcebergTable | undefined> {
    const url = await this.#tablesUrl();
    const primitives = schema.fields.filter(({ type }) => typeof type === 'string');
    const reply = await post(url, {
      name: this.#name,
      location: this.#location,
      schema: primitives.length > 0 ? { ...schema, fields: primitives } : schema,
      'partition-spec': spec,
      'stage-create': false,
      properties: { ...NEW_TABLE_PROPERTIES, 'format-version': '2' },
    });
    return reply.status === CONFLICT ? undefined : tableIn(reply, url);
  }

  async commit({ metadata }: IcebergTable, updates: readonly Update[]): Promise<boolean> {
    const url = await this.#tablesUrl(this.#name);
    const identifier = { namespace: this.#namespace, name: this.#name };
    const reply = await post(url, { identifier, requirements: requirementsOf(metadata), updates: updates.map(toWire) });
    if (reply.status === CONFLICT) return false;
    bodyOf(reply, url);
    return true;
  }

  async #tablesUrl(...names: string[]): Promise<URL> {
    this.#prefix ??= this.#fetchPrefix();
    const segments = ['namespaces', this.#namespace.join(LEVEL_SEPARATOR), 'tables', ...names].map(encodeURIComponent);
    return this.#below([await this.#prefix, ...segments].filter(Boolean).join('/'));
  }

  async #fetchPrefix(): Promise<string> {
    const url = this.#below('config');
    const warehouse = this.#url.searchParams.get('warehouse');
    if (warehouse) url.search = `warehouse=${encodeURIComponent(warehouse)}`;
    const config = bodyOf<Record<string, { prefix?: string } | undefined>>(await get(url), url);
    return config.overrides?.prefix ?? config.defaults?.prefix ?? '';
  }

  #below(path: string): URL {
    const { origin, pathname } = this.#url;
    return new URL(`${origin}${pathname.replace(/(\/v1)?\/*$/, '')}/v1/${path}`);
  }
}

function tableIn(reply: Reply, url: URL): IcebergTable {
  const body = bodyOf<{ metadata: unknown; 'metadata-location'?: string }>(reply, url);
  const metadata = normalizeMetadata(body.metadata, url.href);
  return tableAt(storePath(body['metadata-location'] ?? metadata.location), metadata);
}

/** All that the updates were worked out from. */
function requirementsOf(metadata: Metadata): object[] {
  const refs = { ...metadata.refs, main: { 'snapshot-id': metadata['current-snapshot-id'] ?? null } };
  return [
    { type: 'assert-table-uuid', uuid: metadata['table-uuid'] },
    { type: 'assert-current-schema-id', 'current-schema-id': metadata['current-schema-id'] },
    { type: 'assert-last-assigned-field-id', 'last-assigned-field-id': metadata['last-column-id'] },
    { type: 'assert-default-spec-id', 'default-spec-id': metadata['default-spec-id'] },
    ...Object.entries(refs).map(([ref, { 'snapshot-id': id }]) => ({
      type: 'assert-ref-snapshot-id',
      ref,
      'snapshot-id': id,
    })),
  ];
}

/** A catalog may give a new schema the id of an equal one that it has. -1 stands for whichever it chose. */
function toWire(update: Update): Update {
  return update.action === 'set-current-schema' ? { ...update, 'schema-id': -1 } : update;
}
