import { distance } from 'fastest-levenshtein';
import pMap from 'p-map';
import picomatch from 'picomatch';
import { FanjoinError } from '../errors.ts';
import type { TableSpec } from '../model/job.ts';
import type { ObjectInfo } from '../model/object.ts';
import { MANIFEST, type Manifest, readManifest } from '../store/manifest.ts';
import { folderOf, joinPath } from '../store/paths.ts';
import type { Store } from '../store/store.ts';
import { formatCount } from '../units.ts';
import { show } from '../wording.ts';

export interface Listing {
  /** In the order of the table's paths, and of their names within each. */
  readonly objects: readonly ObjectInfo[];
  readonly skipped: readonly Skipped[];
  /** The folders that were listed, each with its trailing slash. */
  readonly roots: readonly string[];
  /** Set if the table is the output of a job. */
  readonly manifest?: Manifest;
  /** A path that matched nothing at all. */
  readonly missing?: string;
}

interface Skipped {
  readonly path: string;
  readonly reason: string;
}

const MAX_OBJECTS = 2_000_000;
const GLOB = /[*?[{]/;

/** The part of each path that comes before any glob. */
export function tableFolders(spec: TableSpec): string[] {
  return spec.path.map(fixedPart);
}

function fixedPart(pattern: string): string {
  return GLOB.test(pattern) ? folderOf(pattern.slice(0, pattern.search(GLOB))) : pattern;
}

/** Whether the table would list an object at this path. */
export function tableReads(spec: TableSpec, path: string): boolean {
  const lists = ({ root, matches }: Selection): boolean =>
    path.startsWith(root) && matches(path.slice(root.length)) && !isHidden(path.slice(root.length));
  return spec.path.some((pattern) => pattern === path || selections(pattern).some(lists));
}

interface Selection {
  readonly root: string;
  matches(relative: string): boolean;
}

/** A path as a folder, and then as a glob. A glob that matches a folder takes all that is in it. */
function selections(pattern: string): Selection[] {
  const folder = { root: joinPath(pattern, ''), matches: (): boolean => true };
  if (!GLOB.test(pattern)) return [folder];
  const root = fixedPart(pattern);
  const glob = pattern.slice(root.length).replace(/[()|]/g, '\\$&');
  const globs = glob.endsWith('/') ? [`${glob}*/**`, `${glob}*`] : [glob, `${glob}/**`];
  const isMatch = picomatch(globs, { dot: true, noextglob: true, nonegate: true });
  return [folder, { root, matches: (relative) => isMatch(relative) }];
}

/** Markers, and names that start with `_` or `.` unless they are `key=value` folders. */
function isHidden(relative: string): boolean {
  return /(^|\/)(\.|_(?![^/]*=[^/]*\/))|(^|\/|_\$folder\$)$/.test(relative);
}

export async function listTable(name: string, spec: TableSpec, store: Store): Promise<Listing> {
  const listings = await pMap(spec.path, (pattern) => listPath(name, pattern, store), { concurrency: 16 });
  const objects = [
    ...new Map(listings.flatMap((listing) => listing.objects).map((object) => [object.path, object])).values(),
  ];
  checkCount(name, objects.length);
  return {
    objects,
    skipped: listings.flatMap((listing) => listing.skipped),
    roots: listings.flatMap((listing) => listing.roots),
    manifest: sharedManifest(listings.map((listing) => listing.manifest)),
    missing: listings.find((listing) => listing.missing)?.missing,
  };
}

function checkCount(name: string, count: number): void {
  if (count <= MAX_OBJECTS) return;
  throw new FanjoinError(
    'job',
    `Table ${name} has more than the limit of ${formatCount(MAX_OBJECTS)} objects. Narrow tables.${name}.path.`,
  );
}

function sharedManifest(manifests: readonly (Manifest | undefined)[]): Manifest | undefined {
  const shapes = new Set(manifests.map((manifest) => JSON.stringify([manifest?.format, manifest?.columns])));
  return shapes.size === 1 ? manifests[0] : undefined;
}

async function listPath(name: string, pattern: string, store: Store): Promise<Listing> {
  const file = pattern.endsWith('/') ? undefined : await store.head(pattern);
  if (file) {
    const { path, bytes, version, modified } = file;
    return {
      objects: bytes > 0 ? [{ path, bytes, version, modified }] : [],
      skipped: bytes > 0 ? [] : [{ path, reason: 'empty' }],
      roots: [],
    };
  }
  for (const { root, matches } of selections(pattern)) {
    const objects: ObjectInfo[] = [];
    const skipped: Skipped[] = [];
    const outputs: string[] = [];
    for await (const object of store.list(root)) {
      const relative = object.path.slice(root.length);
      if (object.path.endsWith(`/${MANIFEST}`) && !isHidden(`${folderOf(relative)}x`))
        outputs.push(folderOf(object.path));
      if (!matches(relative)) continue;
      if (isHidden(relative)) skipped.push({ path: object.path, reason: 'hidden' });
      else if (object.bytes === 0) skipped.push({ path: object.path, reason: 'empty' });
      else objects.push(object);
      checkCount(name, objects.length);
    }
    if (objects.length + skipped.length === 0) continue;
    objects.sort((a, b) => (a.path < b.path ? -1 : 1));
    return followManifests({ objects, skipped, roots: [root] }, outputs, matches, store);
  }
  return { objects: [], skipped: [], roots: [], missing: pattern };
}

/** In a job's output folder only the parts that the manifest names count, in its order. */
async function followManifests(
  listing: Listing,
  folders: string[],
  matches: Selection['matches'],
  store: Store,
): Promise<Listing> {
  const found = await pMap(
    folders.sort(),
    async (folder) => ({ folder, manifest: (await readManifest(store, folder))?.manifest }),
    { concurrency: 16 },
  );
  const outputs = new Map(found.flatMap(({ folder, manifest }) => (manifest ? [[folder, manifest]] : [])));
  if (outputs.size === 0) return listing;
  const unclaimed = new Map(listing.objects.map((object) => [object.path, object]));
  const empty = new Set(listing.skipped.map(({ path }) => path));
  const parts = [...outputs].flatMap(([folder, { files }]) =>
    files.flatMap((file) => {
      const path = folder + file.path;
      const object = unclaimed.get(path);
      unclaimed.delete(path);
      if (object || empty.has(path) || !matches(path.slice(listing.roots[0]?.length))) return object ?? [];
      throw new FanjoinError(
        'changed',
        `${folder}${MANIFEST} names ${file.path}, which is missing. If the folder was being replaced, run again.`,
      );
    }),
  );
  const isInOutput = (path: string): boolean =>
    path.includes('/') && (outputs.has(folderOf(path)) || isInOutput(folderOf(path).slice(0, -1)));
  const others = [...unclaimed.values()].filter(({ path }) => !isInOutput(path));
  const strays = [...unclaimed.keys()].filter(isInOutput).map((path) => ({ path, reason: 'not in the manifest' }));
  const manifest = others.length === 0 ? sharedManifest([...outputs.values()]) : undefined;
  return { ...listing, objects: [...parts, ...others], skipped: [...listing.skipped, ...strays], manifest };
}

/** The error for a path that matches nothing, with what the nearest folder does hold. */
export async function nothingAt(name: string, pattern: string, store: Store): Promise<FanjoinError> {
  let folder = GLOB.test(pattern) ? fixedPart(pattern) : folderOf(pattern.replace(/\/$/, ''));
  let names: string[] = [];
  while (folder.length > 1 && folder !== 's3://') {
    // Listing may be allowed only below the table's own prefix.
    names = await store.children(folder).catch(() => []);
    if (names.length > 0) break;
    folder = folderOf(folder.slice(0, -1));
  }
  const wanted = pattern.slice(folder.length).split('/')[0] ?? '';
  const nearest = names.sort((a, b) => distance(a, wanted) - distance(b, wanted)).slice(0, 8);
  const nearby =
    nearest.length > 0 ? `\n${folder} has ${nearest.map(show).join(', ')}${names.length > 8 ? ' and more' : ''}.` : '';
  return new FanjoinError('job', `Table ${name}: nothing matches ${pattern}.${nearby}`);
}
