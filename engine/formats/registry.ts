import { known } from '../errors.ts';
import type { Column } from '../model/column.ts';
import type { Settings } from '../model/scan.ts';
import type { Format } from './format.ts';
import { AWS_LOGS } from './logs/entries.ts';

/** What is known of a format without loading its reader. */
export interface FormatEntry {
  readonly extensions?: readonly string[];
  /** Matches a file's first bytes, unpacked and one to a character. It is tried if no file has a known extension. */
  readonly magic?: RegExp;
  /**
   * Its files would pass for this other format, so its magic bytes are tried first, unless the job says how to read
   * them as that.
   */
  readonly refines?: string;
  /** The column that holds its rows in the format that it refines. A query that names it gets that format. */
  readonly unwraps?: string;
  /** Where columns are named: in a header that files share, by each record's own keys, in a schema with types, or here. */
  readonly columns: 'header' | 'keys' | 'schema' | readonly Column[];
  /** By key, the types of the columns that a header may name. */
  readonly types?: ReadonlyMap<string, string>;
  /** Its files are made of blocks, so they split whatever their names. */
  readonly hasBlocks?: boolean;
  /** DuckDB can read part of a local file with no copy. */
  readonly readsRanges?: boolean;
  /** Its files have statistics, so a scan is given the query's bounds. */
  readonly hasStatistics?: boolean;
  open(): Promise<Format>;
}

const jsonl: FormatEntry = {
  extensions: ['json', 'jsonl', 'ndjson'],
  magic: /^(\xef\xbb\xbf)?\s*(\[\s*(\]\s*$|\{)|\{\s*["}])/,
  columns: 'keys',
  open: async () => (await import('./json/json.ts')).json,
};

/** By the name that `format` takes. Where several would recognise a file, the first does. */
export const FORMATS: Readonly<Record<string, FormatEntry>> = {
  csv: { extensions: ['csv', 'tsv', 'tbl'], columns: 'header', open: async () => (await import('./csv/csv.ts')).csv },
  jsonl,
  json: jsonl,
  parquet: {
    extensions: ['parquet', 'parq', 'pq'],
    magic: /^PAR1[^ -~]/,
    columns: 'schema',
    hasBlocks: true,
    hasStatistics: true,
    readsRanges: true,
    open: async () => (await import('./parquet/parquet.ts')).parquet,
  },
  avro: {
    extensions: ['avro'],
    magic: /^Obj[^ -~].*avro\./s,
    columns: 'schema',
    hasBlocks: true,
    open: async () => (await import('./avro/avro.ts')).avro,
  },
  xlsx: {
    extensions: ['xlsx', 'xlsm'],
    magic: /^PK[^ -~]{2}.{26}(\[Content_Types\]\.xml|_rels\/|docProps\/|xl\/)/s,
    columns: 'header',
    open: async () => (await import('./xlsx/xlsx.ts')).xlsx,
  },
  lines: { columns: [{ name: 'line', type: 'VARCHAR' }], open: async () => (await import('./lines.ts')).lines },
  ...AWS_LOGS,
};

/** What a file is taken for if nothing shows it to be anything else. */
export const DEFAULT_FORMAT = 'csv';

export function formatOf({ format }: Pick<Settings, 'format'>): FormatEntry {
  return known(FORMATS[format]);
}

/** The name of the first format that passes a test. */
export function findFormat(test: (entry: FormatEntry) => unknown): string | undefined {
  return Object.entries(FORMATS).find(([, entry]) => test(entry))?.[0];
}
