import { literal, literalList } from '../../duckdb/sql-text.ts';
import { FanjoinError } from '../../errors.ts';
import type { Scan, Settings } from '../../model/scan.ts';
import { MB } from '../../units.ts';
import type { Format } from '../format.ts';
import { eachLine } from '../lines.ts';
import { someSlice } from '../text/count.ts';
import { textFormat } from '../text/load.ts';
import type { DirectReader, Layout, TextRecord } from '../text/text-format.ts';

/** One file of a log that has a record to a line, and `-` for no value. */
export interface LogFile {
  readonly delimiter: string;
  /** Empty if no field is quoted. */
  readonly quote: string;
  readonly headerLines: number;
  readonly columns: readonly LogColumn[];
  /** How lines that are no records start. */
  readonly remarks: readonly string[];
  readonly timestampFormat?: string;
  /** A line's fields as DuckDB would cut them, or what is wrong with it. */
  fieldsOf(line: string): string[] | string;
}

/** A column, and how it comes of its field and the next: the same in JavaScript and in SQL. */
export interface LogColumn {
  readonly name: string;
  readonly field: number;
  readonly part?: {
    of(field: string, next: string): string;
    sql(field: string, next: string): string;
  };
}

const NULLS = ['-', ''];
/** DuckDB reads a doubled quote as one, and may drop a carriage return that ends no line. */
const MISREAD = /[^ ]""|""[^ \r\n]|\r[^\n]/;

/** `describe` is given a file's first lines. */
export function lineLog(describe: (lines: readonly string[], path: string) => LogFile): Format {
  const open = (head: string, path: string): LogFile => describe(head.split(/\r?\n/, 3), path);
  return textFormat({
    sniff(head, settings, path) {
      refuseColumns(settings);
      const { delimiter, quote } = open(head, path);
      return { ...settings, delimiter, quote };
    },
    layout: (head, settings, path) => layoutOf(open(head, path), head, settings),
  });
}

export function refuseColumns({ table, format, columns }: Settings): void {
  if (!columns) return;
  const advice = `Leave out tables.${table}.columns, and rename them in the SQL.`;
  throw new FanjoinError('job', `The format ${format} names its own columns. ${advice}`);
}

function layoutOf(file: LogFile, head: string, { nulls = NULLS, comment }: Settings): Layout {
  const { headerLines, columns, remarks } = file;
  const orNull = (text: string | undefined): string | null =>
    text === undefined || nulls.includes(text) ? null : text;
  const parse = (line: string): Pick<TextRecord, 'cells' | 'fault' | 'skipped'> => {
    if (line.trim() === '') return {};
    if (remarks.some((start) => line.startsWith(start))) return { skipped: 'lines' };
    const fields = file.fieldsOf(line);
    if (typeof fields === 'string') return { fault: { reason: fields } };
    const cells = columns.map(({ field, part }) => {
      const text = orNull(fields[field]);
      return text !== null && part ? orNull(part.of(text, fields[field + 1] ?? '')) : text;
    });
    return { cells };
  };
  const newline = head[head.indexOf('\n') - 1] === '\r' ? '\r\n' : '\n';

  const direct = (scan: Scan, skipLines: number): DirectReader | undefined => {
    // AWS appends fields now and then, so each file is as wide as its first record.
    const first = head.split(/\r?\n/, headerLines + 1)[headerLines];
    const fields = first ? file.fieldsOf(first) : [''];
    const width = typeof fields === 'string' ? 1 : fields.length;
    const cells = scan.columns.map(({ key }) => {
      const { field = width, part } = columns.find(({ name }) => name === key) ?? {};
      if (field >= width) return 'NULL::VARCHAR';
      const value = part?.sql(`f${field}`, `f${field + 1}`);
      return value ? nulls.reduce((sql, text) => `nullif(${sql}, ${literal(text)})`, value) : `f${field}`;
    });
    const types = Array.from({ length: width }, (_, field) => `f${field}: 'VARCHAR'`);
    return {
      call: 'read_csv',
      options: `auto_detect = false, header = false, skip = ${skipLines}, delim = ${literal(file.delimiter)},
        quote = ${literal(file.quote)}, escape = ${literal(file.quote)}, comment = '', nullstr = ${literalList(nulls)},
        new_line = '${newline === '\n' ? '\\n' : '\\r\\n'}', compression = 'none', buffer_size = ${8 * MB}, columns = {${types}}`,
      // With no first record to go by, any row needs a closer look.
      cells: [...cells, String(width === 1)],
      oddStarts: comment ? [...remarks, comment] : remarks,
      distrusts: (block) =>
        file.quote || block.includes('\r') ? someSlice(block, (text) => MISREAD.test(text)) : false,
    };
  };

  return {
    skipLines: headerLines,
    headerLines,
    newline,
    columns: columns.map(({ name }) => ({ name, key: name })),
    spelling: { timestampFormat: file.timestampFormat },
    records: (text) => eachLine(text, comment, (line) => [parse(line)]),
    direct,
  };
}
