import pMap from 'p-map';
import { FanjoinError } from '../errors.ts';
import type { ReadContext } from '../formats/format.ts';
import type { TableSpec } from '../model/job.ts';
import { EVERY_ROW } from '../model/wanted.ts';
import { foldersAbove, joinPath } from '../store/paths.ts';
import { withoutLinks } from './links.ts';
import type { LazyRequest } from './listing/lister.ts';
import { notLooseFiles } from './providers/logged-tables.ts';
import { checkCount, listPath, type MarkedListing, wholeTable } from './providers/loose-files.ts';
import type { DataFile, Snapshot } from './providers/provider.ts';
import { TABLE_KINDS } from './providers/registry.ts';

export interface Found extends Pick<MarkedListing, 'pathColumns' | 'narrowedBy' | 'isExample'> {
  readonly snapshot: Snapshot;
  readonly skipped: readonly { readonly path: string; readonly reason: string }[];
  /** As in "… is an Iceberg table", if a log says which files count. */
  readonly title?: string;
  /** A path that matched nothing at all. */
  readonly missing?: string;
}

/** The table as it is now. Its files are in the order of its paths. */
export async function pinTable(
  name: string,
  spec: TableSpec,
  context: ReadContext,
  findWanted = async () => EVERY_ROW,
): Promise<Found> {
  if (spec.catalog !== undefined) {
    const request = { name, spec, wanted: await findWanted() };
    const found = await (await import('./providers/catalog.ts')).pinFromCatalog(request, context);
    checkCount(name, found.snapshot.files.length);
    return found;
  }
  const found = await pMap(spec.path, (pattern) => pinPath({ name, spec, findWanted }, pattern, context), {
    concurrency: 16,
  });
  const hasWanted = found.some((each) => !each.isExample && each.snapshot.files.length > 0);
  const snapshot = union(found.flatMap((each) => (each.isExample && hasWanted ? [] : each.snapshot)));
  const { files, links } = withoutLinks(snapshot.files);
  checkCount(name, files.length);
  return {
    snapshot: { ...snapshot, files },
    skipped: [
      ...found.flatMap((each) => each.skipped),
      ...links.map((path) => ({ path, reason: 'a link to another of the files' })),
    ],
    title: found[0]?.title,
    missing: found.find((each) => each.missing)?.missing,
    pathColumns: found.flatMap((each) => each.pathColumns ?? []),
    narrowedBy: found.flatMap((each) => each.narrowedBy ?? []),
    isExample: !hasWanted && found.some((each) => each.isExample),
  };
}

/** Each marked folder is its provider's to read. The rest are loose files, in the order of their names. */
async function pinPath(request: LazyRequest, pattern: string, context: ReadContext): Promise<Found> {
  const { name, spec } = request;
  const named = TABLE_KINDS.find(
    ({ format, opensFrom }) => format && format === spec.format && !opensFrom?.test(pattern),
  );
  const listing = named ? wholeTable(joinPath(pattern, ''), named) : await listPath(request, pattern, context);
  if (!listing) return { snapshot: { files: [] }, skipped: [], missing: pattern };
  const earlier = (['version', 'asOf'] as const).find((key) => spec[key] !== undefined);
  if (earlier && ![...listing.marked.values()].some(({ log }) => log)) {
    throw new FanjoinError(
      'job',
      `tables.${name}.${earlier} is for an Iceberg or Delta table, and ${pattern} is neither.`,
    );
  }
  const pinned = await pMap(
    [...listing.marked].sort(([a], [b]) => (a < b ? -1 : 1)),
    async ([folder, kind]) => {
      if (!kind.load || (kind.log && spec.path.length > 1)) throw notLooseFiles(name, folder, kind);
      const wanted = kind.log ? await request.findWanted() : EVERY_ROW;
      return [folder, await (await kind.load()).pin({ name, spec, wanted, folder, listing }, context)] as const;
    },
    { concurrency: 16 },
  );
  const claimed = new Map(pinned.flatMap(([folder, snapshot]) => (snapshot ? [[folder, snapshot]] : [])));
  const isLoose = ({ path }: DataFile): boolean =>
    claimed.size === 0 || !foldersAbove(path).some((folder) => claimed.has(folder));
  const loose = [...listing.files.values()].filter(isLoose);
  loose.sort((a, b) => (a.path < b.path ? -1 : 1));
  const snapshot = union([...claimed.values(), ...(loose.length > 0 ? [{ files: loose }] : [])]);
  const read = claimed.size > 0 && new Set(snapshot.files.map(({ path }) => path));
  const strays = read ? [...listing.files.keys()].filter((path) => !read.has(path)) : [];
  const skipped = [...listing.skipped].map(([path, reason]: [string, string]) => ({ path, reason }));
  for (const path of strays) skipped.push({ path, reason: 'not in the manifest' });
  const { pathColumns, narrowedBy, isExample } = listing;
  const title = [...listing.marked.values()].find(({ log }) => log)?.title;
  return { snapshot, skipped, title, pathColumns, narrowedBy, isExample };
}

/** Each file once. A schema or defaults hold only if all the snapshots have them. */
function union(snapshots: readonly Snapshot[]): Snapshot {
  if (snapshots.length === 1) return snapshots[0] as Snapshot;
  const files = new Map(snapshots.flatMap((snapshot) => snapshot.files).map((file) => [file.path, file]));
  const shapes = new Set(
    snapshots.map(({ schema, defaults }) => JSON.stringify([schema?.settings, schema?.columns, defaults])),
  );
  return { ...(shapes.size === 1 && snapshots[0]), files: [...files.values()] };
}
