import * as z from 'zod/mini';
import { FORMATS } from '../formats/registry.ts';
import { MAX_CONCURRENCY, OUTPUT_FORMATS, OUTPUT_MODES } from '../model/job.ts';
import { LoadedFunctions } from '../model/step.ts';
import { TABLE_KINDS } from '../tables/providers/registry.ts';
import { MB, parseBytes } from '../units.ts';
import { isoTime } from './iso-time.ts';

const MAX_PARTITIONS = 100_000;
const MAX_STEPS = 200;
const MIN_MEMORY = 128 * MB;

// Each message finishes the sentence "<key> must be ...".
const text = (what: string) => z.string(what).check(z.minLength(1, what));
const oneOf = <const Values extends readonly string[]>(values: Values) => z.enum(values, `one of ${values.join(', ')}`);
const integer = (least: number, most?: number) => {
  const what = `a whole number, ${most === undefined ? `${least} or more` : `from ${least} to ${most}`}`;
  return z.int(what).check(z.minimum(least, what), z.maximum(most ?? Number.MAX_SAFE_INTEGER, what));
};
const converted = <In extends z.ZodMiniType, Out>(schema: In, convert: (value: z.output<In>) => Out) =>
  z.pipe(schema, z.transform(convert));

/** YAML reads `2026` and `-999` as numbers, even where they are names. */
const word = converted(z.union([z.string(), z.number(), z.boolean()], 'text'), String);

const words = (what: string) => z.union([z.array(word), converted(z.string(), (only) => [only])], what);

const size = (least: number, what: string) => {
  const bytes = converted(z.union([z.string(), z.number()], what), (value) => parseBytes(String(value)));
  return z.pipe(bytes, z.number(what).check(z.minimum(least, what)));
};

const character = z.string('one character, or "" for none').check(z.maxLength(1, 'one character, or "" for none'));
/** Lets a mapping be written as just its path. */
export const orPath = <Shape extends z.ZodMiniType>(shape: Shape) =>
  z.pipe(
    z.transform((value) => (typeof value === 'string' || Array.isArray(value) ? { path: value } : value)),
    shape,
  );

const COMMENT = 'the text that starts a comment line, such as "#" in quotes';

const DELIMITER = 'a string such as "," or "\\t", or the word whitespace';
export const PATHS = 'a file, folder or glob, or a list of them';
export const OUTPUT_PATH = 'a file or folder';
const VERSION = "a snapshot's id or number, in quotes if it is long";
const TIME = 'a time such as 2026-06-14 09:30:00, which is in UTC unless it has an offset';
const CATALOG = 'glue, or the URL of an Iceberg REST catalog with no password in it';
const TABLE_NAME = 'a name such as database.table';

const isCatalog = (name: string): boolean =>
  name === 'glue' || (/^https?:\/\/[^/@]+(\/|\?|$)/.test(name) && URL.canParse(name));
const catalogName = {
  catalog: z.optional(z.string(CATALOG).check(z.refine(isCatalog, CATALOG))),
  table: z.optional(z.string(TABLE_NAME).check(z.regex(/^[^.]+(\.[^.]+)+$/, TABLE_NAME))),
};

export const tableSchema = z.strictObject(
  {
    path: z.optional(words(PATHS).check(z.refine((paths) => paths.length > 0 && !paths.includes(''), PATHS))),
    ...catalogName,
    format: z.optional(oneOf([...Object.keys(FORMATS), ...TABLE_KINDS.flatMap(({ format }) => format ?? [])])),
    version: z.optional(converted(z.union([z.string(), z.int(), z.bigint()], VERSION), String)),
    asOf: z.optional(z.pipe(converted(z.union([z.string(), z.date()], TIME), isoTime), z.string(TIME))),
    columns: z.optional(z.array(word, 'a list of names, such as [id, city]').check(z.minLength(1, 'a list of names'))),
    types: z.optional(z.record(z.string(), text('an SQL type'), 'a mapping from column names to SQL types')),
    header: z.optional(z.boolean('true or false')),
    delimiter: z.optional(converted(text(DELIMITER), (mark) => (mark === '\\t' || mark === 'tab' ? '\t' : mark))),
    quote: z.optional(character),
    escape: z.optional(character),
    nulls: z.optional(words('a list of strings, such as ["", "NA", "null"]')),
    encoding: z.optional(text('the name of an encoding, such as windows-1252')),
    dateFormat: z.optional(text('a strftime format, such as "%d/%m/%Y"')),
    timestampFormat: z.optional(text('a strftime format, such as "%d/%m/%Y %H:%M"')),
    decimalSeparator: z.optional(z.enum(['.', ','], '"." or ","')),
    skipRows: z.optional(integer(0)),
    skipFooter: z.optional(integer(0)),
    sheet: z.optional(word),
    comment: z.optional(z.string(COMMENT).check(z.regex(/^[^\r\n]*$/, COMMENT))),
    keepEmptyRows: z.optional(z.boolean('true or false')),
    padShortRows: z.optional(z.boolean('true or false')),
    maxBadRows: z.optional(integer(0)),
  },
  'a path, or a mapping with a path',
);

export const outputSchema = z.strictObject(
  {
    path: z._default(text(OUTPUT_PATH), ''),
    ...catalogName,
    format: z.optional(oneOf([...OUTPUT_FORMATS, 'iceberg'])),
    partitionBy: z.optional(words('a list of columns')),
    mode: z.optional(oneOf(OUTPUT_MODES)),
    where: z.optional(text('a condition on partition columns, such as day = $day')),
    key: z.optional(words('a list of columns')),
    deleteIf: z.optional(text('the name of a BOOLEAN column')),
  },
  'a path, or a mapping with a path',
);

const UNMATCHED = 'a number of rows, or a percentage such as 1%';

const maxUnmatched = converted(
  z.pipe(word, z.string().check(z.regex(/^(\d+|(100|\d?\d(\.\d+)?) ?%)$/, UNMATCHED))),
  (limit) => (limit.endsWith('%') ? (`${Number.parseFloat(limit)}%` as const) : Number(limit)),
);

export const expectationSchema = z.strictObject(
  {
    relationship: z.optional(oneOf(['one-to-one', 'many-to-one', 'one-to-many'])),
    maxUnmatched: z.optional(maxUnmatched),
  },
  'a mapping with relationship, maxUnmatched or both',
);

export const checksSchema = z.strictObject(
  {
    minRows: z.optional(integer(0)),
    unique: z.optional(words('a list of columns').check(z.refine((list) => list.length > 0, 'a list of columns'))),
    notNull: z.optional(words('a list of columns')),
    always: z.optional(words('a SQL condition, or a list of them')),
  },
  'a mapping with minRows, unique, notNull or always',
);

/** What a step may have, whether it is in a job file or in code. */
const declared = {
  output: z.optional(orPath(outputSchema)),
  checks: z.optional(checksSchema),
  expect: z.optional(z.record(z.string(), expectationSchema, 'a mapping from table aliases to expectations')),
};

export const declaredSchema = z.object(declared);

export const stepSchema = z.strictObject({ sql: text('one SELECT'), ...declared }, 'a mapping with sql');

const STEPS = `a mapping from names to steps, of which there are 1 to ${MAX_STEPS}`;

export const stepsSchema = z.record(z.string(), stepSchema, STEPS).check(
  z.refine((steps) => Object.keys(steps).length > 0 && Object.keys(steps).length <= MAX_STEPS, STEPS),
  // JavaScript would put such names first, and which step is the last matters.
  z.refine((steps) => !Object.keys(steps).some((name) => /^\d*$/.test(name)), 'named by words and not by numbers'),
);

const dollars = z.pipe(
  converted(word, (amount) => Number(amount.replace(/^\$/, '') || undefined)),
  z.number('a number of dollars').check(z.minimum(0, 'a number of dollars')),
);

const param = z.union([z.string(), z.number(), z.boolean(), z.null()], 'a string, number, true, false or null');

export const jobSchema = z.strictObject(
  {
    sql: z.optional(text('one SELECT')),
    /** A mapping, or the steps of a TypeScript job. */
    steps: z.optional(z.unknown()),
    functions: z.optional(z.instanceof(LoadedFunctions, { error: 'code, in a .ts or .js job file' })),
    tables: z._default(z.record(z.string(), orPath(tableSchema), 'a mapping from names to tables'), {}),
    output: z.optional(orPath(outputSchema)),
    params: z._default(z.record(z.string(), param, 'a mapping from names to values'), {}),
    strategy: z.optional(oneOf(['auto', 'broadcast', 'shuffle'])),
    splitSize: z.optional(size(1, 'a size such as 128MB')),
    partitions: z.optional(integer(1, MAX_PARTITIONS)),
    concurrency: z.optional(integer(1, MAX_CONCURRENCY)),
    memory: z.optional(size(MIN_MEMORY, 'a size of 128MB or more')),
    maxCost: z.optional(dollars),
    checks: declared.checks,
    expect: declared.expect,
  },
  'a mapping with sql and tables',
);
