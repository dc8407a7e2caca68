import { FanjoinError } from '../../errors.ts';
import type { ReadContext } from '../../formats/format.ts';
import type { Column } from '../../model/column.ts';
import type { ObjectInfo } from '../../model/object.ts';
import { MANIFEST } from '../../store/manifest.ts';
import { folderOf, foldersAbove } from '../../store/paths.ts';
import { formatCount } from '../../units.ts';
import { folderValues } from '../folders.ts';
import { latestObjects } from '../listing/latest.ts';
import { type LazyRequest, Lister } from '../listing/lister.ts';
import { FolderWalk } from '../listing/narrow-folders.ts';
import { wantedPrefixes } from '../listing/narrow-template.ts';
import { isHidden, OWN_PART, type Selection, selections } from '../paths.ts';
import { constrains } from '../prune.ts';
import { isColumnar, loggedKindAt, refusePartsOfTables } from './logged-tables.ts';
import type { DataFile, Listing, Partition } from './provider.ts';
import { markerAt, TABLE_KINDS, type TableKind } from './registry.ts';

const MAX_OBJECTS = 2_000_000;

export interface MarkedListing extends Listing {
  /** The folders in which a marker was seen. */
  readonly marked: ReadonlyMap<string, TableKind>;
  /** The columns that the path names. */
  readonly pathColumns?: readonly Column[];
  /** The columns by whose conditions some of the path was not listed. */
  readonly narrowedBy?: readonly Column[];
  /** No wanted file was there, so these are others, to show what the table's files are like. */
  readonly isExample?: boolean;
}

/** Undefined if the path matches nothing at all. It stops as soon as the path proves to be a table with a log. */
export async function listPath(
  request: LazyRequest,
  pattern: string,
  context: ReadContext,
): Promise<MarkedListing | undefined> {
  const file = pattern.endsWith('/') ? undefined : await context.store.head(pattern);
  if (file) {
    const { path, bytes, version } = file;
    // With `format: json` the job wants the file itself.
    const kind = TABLE_KINDS.find(({ opensFrom }) => opensFrom?.test(path) && !request.spec.format?.startsWith('json'));
    if (kind?.log) return wholeTable(path.slice(0, path.search(kind.marker)), kind);
    const files = new Map(bytes > 0 ? [[path, { path, bytes, version }]] : []);
    const skipped = new Map(bytes > 0 ? [] : [[path, 'empty' as const]]);
    return { files, skipped, marked: new Map(kind && [[folderOf(path), kind]]), matches: () => false };
  }
  for (const selection of selections(pattern)) {
    const listing = await new PathListing(request, selection, context).list();
    if (listing.files.size + listing.skipped.size + listing.marked.size > 0) return listing;
  }
}

export function wholeTable(folder: string, kind: TableKind): MarkedListing {
  return { files: new Map(), skipped: new Map(), marked: new Map([[folder, kind]]), matches: () => true };
}

export function checkCount(name: string, count: number): void {
  if (count <= MAX_OBJECTS) return;
  const limit = `the limit of ${formatCount(MAX_OBJECTS)} objects`;
  throw new FanjoinError('job', `Table ${name} has more than ${limit}. Narrow tables.${name}.path.`);
}

class PathListing {
  readonly #files = new Map<string, DataFile>();
  readonly #skipped = new Map<string, 'hidden' | 'empty'>();
  readonly #marked = new Map<string, TableKind>();
  readonly #name: string;
  readonly #selection: Selection;
  readonly #context: ReadContext;
  readonly #lister: Lister;
  #last: { folder: string; partition?: Partition } | undefined;

  constructor(request: LazyRequest, selection: Selection, context: ReadContext) {
    this.#name = request.name;
    this.#selection = selection;
    this.#context = context;
    this.#lister = new Lister(request, context, (object) => this.#take(object));
  }

  async list(): Promise<MarkedListing> {
    const { root, template } = this.#selection;
    const prefixes = new Set(template ? await wantedPrefixes(root, template, this.#lister) : [root]);
    const walk = new FolderWalk(this.#lister, async (prefix) => prefix !== root || !(await this.#findLog()));
    await walk.list([...prefixes]);
    const kind = this.#marked.get(root);
    if (kind?.log && !template) return wholeTable(root, kind);

    const pathColumns = template?.columns ?? [];
    const narrowedBy = [...pathColumns.filter(({ name }) => constrains(this.#lister.wanted, name)), ...walk.narrowedBy];
    const isPartial = narrowedBy.length > 0;
    const isPassedOver = (path: string): boolean =>
      walk.passedOver.size > 0 && foldersAbove(path).some((folder) => walk.passedOver.has(folder));
    // A first page is listed before it is known what to pass over.
    for (const some of [this.#files, this.#skipped, this.#marked]) {
      for (const path of some.keys()) if (isPassedOver(path)) some.delete(path);
    }
    const isExample = isPartial && this.#files.size === 0;
    if (isExample) await this.#takeExamples();
    const paths = [...this.#files.keys()];
    if (isPartial) this.#markOutputs(paths);
    await refusePartsOfTables(this.#name, { root, isPartial }, paths, this.#marked, this.#context.store);

    const isListed = (path: string): boolean =>
      !isExample && foldersAbove(path).some((folder) => prefixes.has(folder)) && !isPassedOver(path);
    return {
      files: this.#files,
      skipped: this.#skipped,
      marked: new Map([...this.#marked].filter(([, { log }]) => !log && this.#files.size + this.#skipped.size > 0)),
      matches: (path) => isListed(path) && this.#valuesOf(path) !== undefined,
      pathColumns,
      narrowedBy,
      isExample,
    };
  }

  #take({ path, bytes, version }: ObjectInfo): void {
    const { root } = this.#selection;
    this.#mark(path);
    const values = this.#valuesOf(path);
    if (!values) return;
    if (isHidden(path.slice(root.length))) this.#skipped.set(path, 'hidden');
    else if (bytes === 0) this.#skipped.set(path, 'empty');
    else this.#files.set(path, { path, bytes, version, partition: this.#partitionOf(path, values) });
    checkCount(this.#name, this.#files.size);
  }

  /** The files of one folder share theirs, since there may be millions. */
  #partitionOf(path: string, values: Partition): Partition | undefined {
    const folder = folderOf(path);
    if (this.#last?.folder !== folder) this.#last = { folder, partition: folderValues(path, this.#selection.root) };
    return Object.keys(values).length > 0 ? { ...this.#last.partition, ...values } : this.#last.partition;
  }

  #valuesOf(path: string): Partition | undefined {
    const { root, template } = this.#selection;
    return template ? template.match(path.slice(root.length)) : {};
  }

  #mark(path: string): void {
    const { root } = this.#selection;
    const marker = markerAt(path, root);
    if (!marker || isHidden(`${marker.folder.slice(root.length)}x`)) return;
    const kinds = [marker.kind, this.#marked.get(marker.folder)];
    this.#marked.set(marker.folder, TABLE_KINDS.find((kind) => kinds.includes(kind)) ?? marker.kind);
  }

  /** Whether the folder is a table with a log. Iceberg's comes after all its data in a listing. */
  async #findLog(): Promise<boolean> {
    const { root, template } = this.#selection;
    if (template) return false;
    const mayHaveOne = !this.#marked.has(root) && [...this.#files.keys()].some(isColumnar);
    const kind = mayHaveOne ? await loggedKindAt(root, this.#context.store) : undefined;
    if (kind) this.#marked.set(root, kind);
    return this.#marked.get(root)?.log !== undefined;
  }

  async #takeExamples(): Promise<void> {
    const { root } = this.#selection;
    const isData = ({ path, bytes }: ObjectInfo): boolean =>
      bytes > 0 && !isHidden(path.slice(root.length)) && this.#valuesOf(path) !== undefined;
    for (const object of await latestObjects(root, isData, this.#lister)) this.#take(object);
  }

  /** A narrowed listing may not have met the manifests of the parts that it found. Each is above their partitions. */
  #markOutputs(paths: readonly string[]): void {
    for (const path of paths) {
      const part = OWN_PART.exec(path);
      if (part) this.#mark(`${foldersAbove(path)[Number(part[1] ?? 0)]}${MANIFEST}`);
    }
  }
}
