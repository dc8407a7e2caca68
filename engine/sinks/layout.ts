import { FanjoinError } from '../errors.ts';
import type { Column } from '../model/column.ts';
import { OUTPUT_FORMATS, type OutputFormat, type OutputSpec } from '../model/job.ts';
import type { PartLayout } from '../model/task.ts';
import { suggest } from '../suggest.ts';
import { formatCount } from '../units.ts';
import { uniqueNames } from './encoding.ts';

const OTHER_COMPRESSIONS = ['zst', 'zstd', 'bz2', 'xz', 'lz4', 'zip'];
/** Formats that are not lines of text, and so can be neither joined end to end nor gzipped. */
const BINARY_FORMATS: readonly OutputFormat[] = ['parquet', 'xlsx'];

/** What a spreadsheet's sheet holds, under a header. */
export const SHEET = { rows: 1_048_575, columns: 16_384, characters: 32_767 };

/** Any other format has a sink of its own. */
type FileOutput = OutputSpec & { readonly format?: OutputFormat };

export function folderLayout(output: OutputSpec): PartLayout {
  const { path, format = 'parquet', partitionBy = [], mode, where } = output as FileOutput;
  const refuse = (reason: string): never => {
    throw new FanjoinError('job', `output ${path}: ${reason}`);
  };
  if (format === 'xlsx') refuse('xlsx is one file. End the path with ".xlsx".');
  if (where !== undefined && mode === 'overwrite-partitions') refuse('output.where goes with output.mode: overwrite.');
  if (!replacesEverything({ path, mode, where }) && partitionBy.length === 0) {
    refuse(`${where === undefined ? `output.mode: ${mode}` : 'output.where'} needs output.partitionBy.`);
  }
  return { format, gzip: false, single: false, partitionBy, oneTask: false };
}

export function replacesEverything({ mode = 'overwrite', where }: OutputSpec): boolean {
  return mode === 'overwrite' && where === undefined;
}

export function fileLayout(output: OutputSpec): PartLayout {
  const { path, format: given, partitionBy = [] } = output as FileOutput;
  const refuse = (reason: string): never => {
    throw new FanjoinError('job', `output ${path}: ${reason}`);
  };
  const extensions = extensionsOf(path);
  const gzip = extensions.at(-1) === 'gz';
  const extension = extensions.at(gzip ? -2 : -1) ?? '';
  if (OTHER_COMPRESSIONS.includes(extension)) refuse(`fanjoin does not write .${extension}. Use .gz, or .parquet.`);
  const named = OUTPUT_FORMATS.find((known) => known === extension);
  const format =
    given ??
    named ??
    refuse(
      `its name gives no format. Set output.format to one of ${OUTPUT_FORMATS.join(', ')}, or end a folder with "/".`,
    );
  if (named && named !== format && [named, format].some((each) => BINARY_FORMATS.includes(each))) {
    refuse(`its name says ${named}, but output.format is ${format}. Change one of them.`);
  }
  const isBinary = BINARY_FORMATS.includes(format);
  if (gzip && isBinary) refuse(`${format} is compressed already. Leave out ".gz".`);
  if (partitionBy.length > 0) refuse('partitionBy needs a folder, and this is one file. End the path with "/".');
  if (!replacesEverything(output)) refuse('one file is replaced whole. Leave out output.mode and output.where.');
  return { format, gzip, single: true, partitionBy, oneTask: isBinary };
}

/** Neither the dots in a bucket's name nor the one that hides a file begin an extension. */
export function extensionsOf(path: string): string[] {
  const key = path.replace(/^s3:\/\/[^/]*/, '');
  const name = key.slice(key.lastIndexOf('/') + 1).toLowerCase();
  return name.split('.').slice(name.startsWith('.') ? 2 : 1);
}

export function checkLayout(layout: PartLayout, columns: readonly Column[]): void {
  if (!layout.table) partitionColumns(layout, uniqueNames(columns));
  if (layout.format === 'xlsx' && columns.length > SHEET.columns) throw tooLargeForSheet(SHEET.columns, 'columns');
}

export function checkRowCount({ format }: Pick<PartLayout, 'format'>, rows: number): void {
  if (format === 'xlsx' && rows > SHEET.rows) throw tooLargeForSheet(SHEET.rows, 'rows');
}

function tooLargeForSheet(most: number, what: string): FanjoinError {
  const advice = 'Select fewer, or write .csv or .parquet.';
  return new FanjoinError(
    'data',
    `The result has more than the ${formatCount(most)} ${what} that an xlsx sheet holds. ${advice}`,
  );
}

/** The columns that `partitionBy` names, in its order and in any letter case, as in SQL. */
export function partitionColumns({ partitionBy }: PartLayout, columns: readonly Column[]): Column[] {
  const refuse = (reason: string): never => {
    throw new FanjoinError('job', `output.partitionBy: ${reason}`);
  };
  const names = columns.map(({ name }) => name);
  const found = partitionBy.map(
    (wanted) =>
      columns.find(({ name }) => name === wanted) ??
      columns.find(({ name }) => name.toLowerCase() === wanted.toLowerCase()) ??
      refuse(`the result has no column "${wanted}". ${suggest(wanted, names)}`),
  );
  for (const [index, column] of found.entries()) {
    if (found.indexOf(column) < index) refuse(`"${column.name}" is named twice.`);
    if (/^(STRUCT|TUPLE|MAP|UNION)\(|\]$/.test(column.type)) {
      refuse(`"${column.name}" is a ${column.type}, which cannot name a folder. Select one value from it.`);
    }
  }
  if (found.length === columns.length) refuse('it names every column, which leaves none for the files.');
  return found;
}
