import pMap from 'p-map';
import type { TableSpec } from '../../model/job.ts';
import { folderOf } from '../../store/paths.ts';
import type { TableProvider } from '../providers/provider.ts';
import { findEntries, readRecords } from './entries.ts';

interface Manifest {
  readonly entries: readonly { readonly url?: unknown }[];
  /** With MANIFEST VERBOSE. */
  readonly schema?: { readonly elements?: readonly Element[] };
}

interface Element {
  readonly name: string;
  readonly type?: { readonly base?: string; readonly precision?: number; readonly scale?: number };
}

const SUFFIX = 'manifest';
/** Any other type is inferred. */
const TYPES: Record<string, string> = {
  smallint: 'SMALLINT',
  integer: 'INTEGER',
  bigint: 'BIGINT',
  real: 'FLOAT',
  'double precision': 'DOUBLE',
  boolean: 'BOOLEAN',
  character: 'VARCHAR',
  'character varying': 'VARCHAR',
  date: 'DATE',
  'timestamp without time zone': 'TIMESTAMP',
  'timestamp with time zone': 'TIMESTAMPTZ',
};

/**
 * UNLOAD writes PREFIX0000_part_00 and so on, and then PREFIXmanifest. Any other file with that prefix is left from an
 * earlier UNLOAD that had more parts.
 */
export const redshift: TableProvider = {
  async pin({ folder, listing }, { store }) {
    const inFolder = [...listing.files.values()].filter(({ path }) => path.startsWith(folder));
    const candidates = inFolder.filter(({ path }) => path.endsWith(SUFFIX) && folderOf(path) === folder);
    const read = await pMap(candidates, (file) => readRecords<Manifest>(file, store), { concurrency: 16 });
    const unloads = candidates.flatMap(({ path }, index) => {
      const { entries, schema } = read[index]?.[0] ?? {};
      const isManifest = Array.isArray(entries) && entries.every((entry) => typeof entry?.url === 'string');
      return isManifest
        ? { manifest: path, keys: entries.map(({ url }) => url.replace(/^\w+:\/\/[^/]*\//, '')), schema }
        : [];
    });
    if (unloads.length === 0) return undefined;

    const parts = (await pMap(unloads, (unload) => findEntries(unload, listing, store), { concurrency: 1 })).flat();
    const prefixes = unloads.map(({ manifest }) => manifest.slice(0, -SUFFIX.length));
    const others = inFolder.filter(({ path }) => !prefixes.some((prefix) => path.startsWith(prefix)));
    const files = [...new Map([...parts, ...others].map((file) => [file.path, file])).values()];
    const elements = unloads[0]?.schema?.elements;
    const isAlike = unloads.every(({ schema }) => JSON.stringify(schema?.elements) === JSON.stringify(elements));
    const isDescribed = elements && isAlike && files.length === parts.length && !parts[0]?.path.endsWith('.parquet');
    return { files, defaults: isDescribed ? columnsOf(elements) : undefined };
  },
};

function columnsOf(elements: readonly Element[]): Partial<TableSpec> {
  const types = elements.flatMap(({ name, type: { base = '', precision = 18, scale = 0 } = {} }) => {
    const type = base === 'numeric' ? `DECIMAL(${precision},${scale})` : TYPES[base];
    return type ? [[name, type]] : [];
  });
  return { columns: elements.map(({ name }) => name), types: Object.fromEntries(types) };
}
