import pMap from 'p-map';
import type { Column } from '../../model/column.ts';
import type { ObjectInfo } from '../../model/object.ts';
import { pairOf } from '../../store/partition-folders.ts';
import { folderOf } from '../../store/paths.ts';
import { folderType } from '../folders.ts';
import { constrains } from '../prune.ts';
import { LISTS_AT_ONCE, type Lister, PAGE_OBJECTS } from './lister.ts';

/** Lists prefixes, passing over the `key=value` folders that the conditions rule out where that saves requests. */
export class FolderWalk {
  /** The columns by which folders were passed over, with the type that each was taken for at the time. */
  readonly narrowedBy: Column[] = [];
  readonly passedOver = new Set<string>();
  readonly #lister: Lister;
  readonly #values = new Map<string, Set<string>>();
  /** Is shown a prefix's first page when there are more, and says whether to go on. */
  readonly #goesOn: (prefix: string) => Promise<boolean>;

  constructor(lister: Lister, goesOn: (prefix: string) => Promise<boolean>) {
    this.#lister = lister;
    this.#goesOn = goesOn;
  }

  async list(prefixes: readonly string[]): Promise<void> {
    for (let level = prefixes; level.length > 0; ) {
      level = (await pMap(level, (prefix) => this.#listOrDivide(prefix), { concurrency: LISTS_AT_ONCE })).flat();
    }
  }

  /** Lists all of a prefix, unless its first page shows that its sub-folders are better listed one by one. */
  async #listOrDivide(prefix: string): Promise<string[]> {
    const folder = folderOf(prefix);
    const page: ObjectInfo[] = [];
    const take = (object: ObjectInfo): void => {
      const child = object.path.slice(0, object.path.indexOf('/', folder.length) + 1);
      if (!this.passedOver.has(child)) this.#lister.take(object);
    };
    for await (const object of this.#lister.list(prefix)) {
      take(object);
      if (page.length === PAGE_OBJECTS || page.push(object) < PAGE_OBJECTS) continue;
      if (!(await this.#goesOn(prefix))) return [];
      const children = await this.#divide(
        prefix,
        page.map(({ path }) => path.slice(folder.length).split('/').slice(0, -1)),
      );
      if (children) return children;
    }
    return [];
  }

  /** The sub-folders to list in place of the prefix. `paths` are the folders of the first page's objects, by name. */
  async #divide(prefix: string, paths: readonly string[][]): Promise<string[] | undefined> {
    await this.#lister.findConditions();
    const isConstrained = (name: string): boolean => constrains(this.#lister.wanted, pairOf(name)?.[0] ?? '');
    const depths = paths.map((names) => names.findIndex(isConstrained)).filter((depth) => depth >= 0);
    const foldersAt = (depth: number): number => new Set(paths.map((names) => names.slice(0, depth).join('/'))).size;
    // Each folder above those with the key costs a request, which pays only if it holds about a page or more.
    if (depths.length === 0 || foldersAt(Math.min(...depths)) > 2) return undefined;

    const entries = await this.#lister.entriesAt(prefix);
    const children = entries.map(({ path }) => path).filter((path) => path.endsWith('/'));
    await this.#passOver(children);
    const kept = children.filter((child) => !this.passedOver.has(child));
    const pages = children.length / foldersAt(1);
    if (kept.length > LISTS_AT_ONCE + 4 * pages) return undefined;
    for (const entry of entries) if (!entry.path.endsWith('/')) this.#lister.take(entry);
    return kept;
  }

  async #passOver(folders: readonly string[]): Promise<void> {
    const pairs = folders.flatMap((folder) => {
      const [name, value = null] = pairOf(folder.split('/').at(-2) ?? '') ?? [];
      return name !== undefined && constrains(this.#lister.wanted, name) ? { folder, name, value } : [];
    });
    for (const name of new Set(pairs.map((pair) => pair.name))) {
      const own = pairs.filter((pair) => pair.name === name);
      const seen = this.#values.get(name) ?? new Set();
      this.#values.set(name, seen);
      for (const { value } of own) if (value !== null) seen.add(value);
      const column = { name, type: folderType([...seen]) };
      const wanted = await this.#lister.wantedValues(
        column,
        own.map(({ value }) => value),
      );
      const unwanted = own.filter(({ value }) => !wanted.has(value));
      for (const { folder } of unwanted) this.passedOver.add(folder);
      if (unwanted.length > 0) this.narrowedBy.push(column);
    }
  }
}
