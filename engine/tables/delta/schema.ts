import { FanjoinError } from '../../errors.ts';
import type { MappedField } from '../../model/overlay.ts';
import { listField, mapField, structField } from '../nested-fields.ts';
import type { Metadata, Protocol } from './actions.ts';

type DeltaType =
  | string
  | { readonly type: 'struct'; readonly fields: readonly DeltaField[] }
  | { readonly type: 'array'; readonly elementType: DeltaType }
  | { readonly type: 'map'; readonly keyType: DeltaType; readonly valueType: DeltaType };

interface DeltaField {
  readonly name: string;
  readonly type: DeltaType;
  readonly metadata?: {
    readonly 'delta.columnMapping.id'?: number;
    readonly 'delta.columnMapping.physicalName'?: string;
  };
}

export interface DeltaColumn extends MappedField {
  /** Its key in partition values and statistics. */
  readonly physicalName: string;
}

const LATEST_READER_VERSION = 3;
/** With `variantType` a table is read unless it has a column of that type. */
const READER_FEATURES = [
  'columnMapping',
  'deletionVectors',
  'timestampNtz',
  'typeWidening',
  'typeWidening-preview',
  'v2Checkpoint',
  'vacuumProtocolCheck',
  'variantType',
  'variantType-preview',
];
const TYPES: Record<string, string> = {
  string: 'VARCHAR',
  long: 'BIGINT',
  integer: 'INTEGER',
  short: 'SMALLINT',
  byte: 'TINYINT',
  float: 'FLOAT',
  double: 'DOUBLE',
  boolean: 'BOOLEAN',
  binary: 'BLOB',
  date: 'DATE',
  timestamp: 'TIMESTAMP WITH TIME ZONE',
  timestamp_ntz: 'TIMESTAMP',
  void: 'INTEGER',
};

/** The table's columns. It refuses by name whatever would change the rows and is not implemented. */
export function columnsOf(protocol: Protocol, metadata: Metadata, folder: string): DeltaColumn[] {
  const refuse = (what: string): never => {
    throw new FanjoinError('job', `The Delta Lake table ${folder} has ${what}, which fanjoin does not read.`);
  };
  const { minReaderVersion, readerFeatures } = protocol;
  if (!(minReaderVersion <= LATEST_READER_VERSION)) refuse(`reader version ${minReaderVersion}`);
  const unknown = readerFeatures?.filter((feature) => !READER_FEATURES.includes(feature)) ?? [];
  if (unknown.length > 0) refuse(`the reader feature ${unknown.join(' and ')}`);
  const provider = metadata.format?.provider ?? 'parquet';
  if (provider !== 'parquet') refuse(`files of the format ${provider}`);
  const mode = metadata.configuration?.['delta.columnMapping.mode']?.toLowerCase() ?? 'none';
  if (!['none', 'name', 'id'].includes(mode)) refuse(`the column mapping mode ${mode}`);

  const physicalNameOf = ({ name, metadata }: DeltaField): string =>
    mode === 'none' ? name : (metadata?.['delta.columnMapping.physicalName'] ?? name);
  const fieldOf = (field: DeltaField): MappedField => ({
    ...shapeOf(field.name, field.type),
    ...(mode === 'id' ? { id: field.metadata?.['delta.columnMapping.id'] } : { storedAs: [physicalNameOf(field)] }),
  });
  const shapeOf = (name: string, type: DeltaType): MappedField => {
    if (typeof type === 'string') {
      const [, precision, scale] = /^decimal\((\d+), ?(\d+)\)$/.exec(type) ?? [];
      if (precision) return { name, type: `DECIMAL(${precision},${scale})` };
      return {
        name,
        type: Object.hasOwn(TYPES, type) ? (TYPES[type] as string) : refuse(`a column, ${name}, of the type ${type}`),
      };
    }
    if (type.type === 'struct') return structField(name, type.fields.map(fieldOf));
    if (type.type === 'array') return listField(name, shapeOf(name, type.elementType));
    if (type.type === 'map') return mapField(name, shapeOf(name, type.keyType), shapeOf(name, type.valueType));
    return refuse(`a column, ${name}, of the type ${(type as { type: string }).type}`);
  };
  const { fields }: { fields: DeltaField[] } = JSON.parse(metadata.schemaString);
  return fields.map((field) => ({ ...fieldOf(field), physicalName: physicalNameOf(field) }));
}
