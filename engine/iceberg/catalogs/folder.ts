import { basename } from 'node:path/posix';
import { FanjoinError, messageOf } from '../../errors.ts';
import type { Store } from '../../store/store.ts';
import { jsonText } from '../json.ts';
import type { IcebergTable } from '../table.ts';
import { nextMetadata, type Update } from '../updates.ts';
import { type Catalog, type Definition, UnknownOutcome, unbornTable } from './catalog.ts';
import { currentTable, isSelfContained, listMetadataFiles, VERSION_HINT, versionOf } from './metadata-files.ts';

/** No catalog at all: to commit is to be the one who creates `metadata/vN.metadata.json`. */
export class FolderCatalog implements Catalog {
  readonly #folder: string;
  readonly #store: Store;

  constructor(folder: string, store: Store) {
    this.#folder = folder;
    this.#store = store;
  }

  async load(purpose: 'read' | 'write'): Promise<IcebergTable | undefined> {
    let files = await listMetadataFiles(this.#folder, this.#store);
    const isForeign = (): boolean => purpose === 'write' && files.names.length > 0 && !isSelfContained(files);
    // Another run may have created the table between the reading of the hint and the listing.
    if (isForeign()) files = await listMetadataFiles(this.#folder, this.#store);
    if (!isForeign()) return currentTable(files, this.#store);
    throw new FanjoinError(
      'job',
      `A catalog manages the Iceberg table in ${this.#folder}, and would not see a write by path.\nName the table by its catalog and table.`,
    );
  }

  /** The hint comes first, since numbered files without one may be a catalog's. */
  async create(definition: Definition): Promise<IcebergTable> {
    await this.#store.write(this.#pathOf(VERSION_HINT), '1', { ifVersion: null, durable: true });
    return unbornTable(this.#folder, definition);
  }

  async commit({ metadata, file }: IcebergTable, updates: readonly Update[]): Promise<boolean> {
    const version = file ? versionOf(file) + 1 : 1;
    const next = nextMetadata(metadata, updates, file && `${metadata.location}/metadata/${basename(file)}`);
    const path = this.#pathOf(`v${version}.metadata.json`);
    const created = await this.#store.write(path, jsonText(next), { ifVersion: null, durable: true }).catch((error) => {
      throw new UnknownOutcome(messageOf(error), { cause: error });
    });
    if (created) await this.#raiseHint(version);
    return created;
  }

  confirm({ file = '' }: IcebergTable): Promise<void> {
    return this.#raiseHint(versionOf(file));
  }

  /** Some readers go by the hint alone, so it must end at the highest version whichever writer is last. */
  async #raiseHint(version: number): Promise<void> {
    const path = this.#pathOf(VERSION_HINT);
    const hint = await this.#store.get(path);
    if (Number(hint?.body.toString()) >= version) return;
    const written = await this.#store.write(path, String(version), { ifVersion: hint?.version ?? null, durable: true });
    if (!written) await this.#raiseHint(version);
  }

  #pathOf(name: string): string {
    return `${this.#folder}/metadata/${name}`;
  }
}
