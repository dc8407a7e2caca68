import { FanjoinError } from '../../errors.ts';
import type { TableSpec } from '../../model/job.ts';
import type { TableProvider } from '../providers/provider.ts';
import { findEntries, readRecords } from './entries.ts';

interface Manifest {
  readonly fileFormat: string;
  /** For CSV, the columns' names with commas between them. */
  readonly fileSchema: string;
  readonly files: readonly { readonly key: string }[];
}

/** Below the folder of one report, or of a configuration that has a report for each day or week. */
const MANIFEST = /^(\d{4}-\d\d-\d\dT\d\d-\d\dZ\/)?manifest\.json$/;

/** Each report of an S3 Inventory lists the whole bucket, so of several the latest is read. */
export const inventory: TableProvider = {
  async pin({ name, spec, folder, listing }, { store }) {
    const isManifest = (path: string): boolean => path.startsWith(folder) && MANIFEST.test(path.slice(folder.length));
    const paths = [...listing.files.keys()].filter(isManifest).sort();
    const manifest = listing.files.get(paths.at(-1) ?? '');
    // No report is JSON, so a job that says so wants the manifests themselves.
    if (!manifest || spec.format?.startsWith('json')) return undefined;
    const [{ fileFormat, fileSchema, files } = {}] = await readRecords<Manifest>(manifest, store);
    if (typeof fileFormat !== 'string' || typeof fileSchema !== 'string' || !Array.isArray(files)) return undefined;
    const format = fileFormat.toLowerCase();
    if (format !== 'csv' && format !== 'parquet') {
      throw new FanjoinError(
        'job',
        `Table ${name}: ${manifest.path} is an S3 Inventory in ${fileFormat}. Have it made in CSV or Parquet.`,
      );
    }
    const entries = { manifest: manifest.path, keys: files.map(({ key }) => String(key)), mayLieBeside: true };
    return {
      files: await findEntries(entries, listing, store),
      defaults: format === 'csv' ? csvOf(fileSchema) : { format },
    };
  },
};

function csvOf(schema: string): Partial<TableSpec> {
  const columns = schema.split(',').map((column) => column.trim());
  const typeOf = (column: string): string => {
    if (column === 'Size') return 'BIGINT';
    if (column.endsWith('Date')) return 'TIMESTAMPTZ';
    return column.startsWith('Is') ? 'BOOLEAN' : 'VARCHAR';
  };
  const types = Object.fromEntries(columns.map((column) => [column, typeOf(column)]));
  return { format: 'csv', delimiter: ',', header: false, columns, types };
}
