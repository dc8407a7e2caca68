import { FanjoinError } from '../../errors.ts';
import type { TableProvider } from '../providers/provider.ts';
import { findEntries, readRecords } from './entries.ts';

/** A line for each data file. An incremental export's files lie in a `data` folder that it shares with the others. */
const MANIFEST = 'manifest-files.json';

export const dynamodb: TableProvider = {
  async pin({ name, folder, listing }, { store }) {
    const manifest = listing.files.get(folder + MANIFEST);
    const records = manifest ? await readRecords<{ dataFileS3Key: string }>(manifest, store) : [];
    const keys = records.flatMap(({ dataFileS3Key: key }) => (typeof key === 'string' ? key : []));
    if (!manifest || keys.length === 0) return undefined;
    if (keys.some((key) => key.endsWith('.ion.gz'))) {
      throw new FanjoinError(
        'job',
        `Table ${name}: ${folder} is a DynamoDB export in Amazon Ion. Export it as DynamoDB JSON.`,
      );
    }
    const files = await findEntries({ manifest: manifest.path, keys, mayLieBeside: true }, listing, store);
    const isFull = files.some(({ path }) => path.startsWith(folder));
    // Exports that a column of the path tells apart are meant to be read together.
    const other = isFull && !manifest.partition && siblingOf(folder, listing.files.keys());
    if (other) {
      throw new FanjoinError(
        'job',
        `Table ${name}: ${folder} and ${other} are two DynamoDB exports, which would give items twice.\nSet tables.${name}.path to one of them.`,
      );
    }
    return { files, defaults: { format: 'jsonl' } };
  },
};

function siblingOf(folder: string, paths: Iterable<string>): string | undefined {
  const parent = folder.replace(/[^/]*\/$/, '');
  for (const path of paths) {
    const home = path.endsWith(`/${MANIFEST}`) ? path.slice(0, -MANIFEST.length) : folder;
    if (home !== folder && home.replace(/[^/]*\/$/, '') === parent) return home;
  }
}
