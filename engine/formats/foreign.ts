import { FanjoinError } from '../errors.ts';

const CONVERT = 'Convert it to Parquet, Avro, CSV or JSON.';
const REPACK = 'Unpack it, or compress it with gzip or zstd.';
const SAVE = 'Save it as .xlsx with no password, or as CSV.';
const NARROW = "Narrow the table's path to leave it out.";

/** What we know by its first bytes, one to a character, and do not read as text: its name, and what to do. */
const FOREIGN: readonly (readonly [start: string, name: string, advice: string])[] = [
  ['ORC.{0,255}[\\x00\\x02-\\x08\\x0e-\\x19]', 'an ORC file', CONVERT],
  ['ARROW1\\x00|FEA1\\x00|\\xff{4}..\\x00\\x00\\x10\\x00{3}', 'an Arrow or Feather file', CONVERT],
  ['SEQ[\\x04-\\x06]', 'a Hadoop SequenceFile', CONVERT],
  ['RCF\\x01[\\x00\\x01]', 'a Hive RCFile', CONVERT],
  ['SQLite format 3\\x00', 'a SQLite database', CONVERT],
  ['.{8}DUCK.\\x00', 'a DuckDB database', CONVERT],
  ['PGDMP\\x01[\\x00-\\x1f]', 'a PostgreSQL dump', CONVERT],
  ['\\x89HDF\\r\\n', 'an HDF5 file', CONVERT],
  ['\\x93NUMPY', 'a NumPy array', CONVERT],
  ['\\x80[\\x04\\x05]\\x95', 'a Python pickle', CONVERT],
  ['\\x00{12}\\xc2\\xea\\x81\\x60', 'a SAS data set', CONVERT],
  ['\\$FL[23]@\\(#\\)', 'an SPSS file', CONVERT],
  ['<stata_dta>', 'a Stata file', CONVERT],
  ['\\xd0\\xcf\\x11\\xe0', 'an old Excel workbook (.xls), or one with a password', SAVE],
  ['PK\\x03\\x04.{26}mimetypeapplication/vnd\\.oasis', 'an OpenDocument file', SAVE],
  ['\\xfd7zXZ\\x00', 'compressed with xz', REPACK],
  ['\\x04\\x22\\x4d\\x18', 'compressed with LZ4', REPACK],
  ['\\x89LZO\\x00', 'compressed with LZO', REPACK],
  ['\\x1f\\x9d', 'compressed with compress (.Z)', REPACK],
  ['\\xff\\x06\\x00\\x00sNaPpY|\\x82SNAPPY\\x00', "compressed with a framing of Snappy that is not Hadoop's", REPACK],
  ['7z\\xbc\\xaf\\x27\\x1c', 'a 7-Zip archive', REPACK],
  ['Rar!\\x1a\\x07', 'a RAR archive', REPACK],
  ['.{257}ustar(\\x00|  \\x00)', 'a tar archive', 'Unpack it.'],
  ['%PDF-\\d', 'a PDF document', NARROW],
  ['\\x89PNG\\r\\n|\\xff\\xd8\\xff|GIF8[79]a.{0,16}\\x00', 'an image', NARROW],
];
const PATTERNS = FOREIGN.map(([start, ...rest]) => [new RegExp(`^(?:${start})`, 's'), ...rest] as const);

/** Enough of a file's start for any of these. */
export const MAGIC_BYTES = 512;

export function refuseForeign(start: Buffer, path: string): void {
  const text = start.toString('latin1', 0, MAGIC_BYTES);
  const [, name, advice] = PATTERNS.find(([pattern]) => pattern.test(text)) ?? [];
  if (name) throw new FanjoinError('data', `${path} is ${name}, which fanjoin does not read.\n${advice}`);
}
