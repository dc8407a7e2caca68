import type { StorageDescriptor } from '@aws-sdk/client-glue';
import type { TableSpec } from '../../model/job.ts';

export type Dialect = Partial<TableSpec> & { readonly format: string };
export type Refuse = (what: string) => never;

type Properties = Readonly<Record<string, string | undefined>>;

/** By the last word of a SerDe's class, how Athena reads its files. */
const SERDES: Record<string, (properties: Properties, refuse: Refuse) => Dialect> = {
  ParquetHiveSerDe(properties, refuse) {
    if (isOn(properties['parquet.column.index.access'])) refuse('parquet.column.index.access');
    return { format: 'parquet' };
  },
  LazySimpleSerDe(properties, refuse) {
    if (isOn(properties['serialization.last.column.takes.rest'])) refuse('serialization.last.column.takes.rest');
    if (properties['timestamp.formats']) refuse('timestamp.formats');
    if (!['\n', '10', undefined].includes(properties['line.delim'])) refuse('a line.delim of its own');
    return {
      ...delimited(properties),
      delimiter: characterOf(properties['field.delim'] ?? properties['serialization.format'] ?? '1'),
      quote: isOn(properties.areColumnsQuoted) ? '"' : '',
      escape: properties['escape.delim'] && characterOf(properties['escape.delim']),
      nulls: [properties['serialization.null.format'] ?? '\\N'],
      encoding: properties['serialization.encoding'],
    };
  },
  OpenCSVSerde(properties) {
    const { separatorChar: delimiter = ',', quoteChar: quote = '"', escapeChar } = properties;
    return { ...delimited(properties), delimiter, quote, escape: escapeChar, nulls: [] };
  },
  JsonSerDe(properties, refuse) {
    const renaming = Object.keys(properties).find((key) => key.startsWith('mapping.'));
    if (renaming) refuse(renaming);
    if (isOn(properties['dots.in.keys'])) refuse('dots.in.keys');
    if (properties['timestamp.formats']) refuse('timestamp.formats');
    return { format: 'jsonl' };
  },
};

export function dialectOf(storage: StorageDescriptor, tableProperties: Properties, refuse: Refuse): Dialect {
  const input = lastWord(storage.InputFormat);
  const serde = lastWord(storage.SerdeInfo?.SerializationLibrary);
  if (!['', 'TextInputFormat', 'MapredParquetInputFormat'].includes(input)) refuse(`the input format ${input}`);
  const read = Object.hasOwn(SERDES, serde) ? SERDES[serde] : undefined;
  if (!read) return refuse(serde ? `the SerDe ${serde}` : 'no SerDe');
  return read({ ...storage.Parameters, ...storage.SerdeInfo?.Parameters, ...tableProperties }, refuse);
}

export function isOn(property: string | undefined): boolean {
  return property?.toLowerCase() === 'true';
}

function delimited(properties: Properties): Dialect {
  const skipRows = Number(properties['skip.header.line.count'] ?? 0);
  const skipFooter = Number(properties['skip.footer.line.count'] ?? 0) || undefined;
  return { format: 'csv', header: false, skipRows, skipFooter, padShortRows: true, keepEmptyRows: true };
}

/** Hive takes a number for the character with that code. */
function characterOf(text: string): string {
  return /^\d+$/.test(text) ? String.fromCharCode(Number(text)) : text;
}

function lastWord(className = ''): string {
  return className.slice(className.lastIndexOf('.') + 1);
}
