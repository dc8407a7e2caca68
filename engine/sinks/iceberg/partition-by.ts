import { FanjoinError } from '../../errors.ts';
import { unusedName } from '../../formats/column-names.ts';
import { lastPartitionId, type PartitionField } from '../../iceberg/metadata.ts';
import { allFields, type Field, sqlType } from '../../iceberg/schema.ts';
import { TIME_TRANSFORMS, withTypes } from '../../iceberg/transforms.ts';
import { suggest } from '../../suggest.ts';
import type { Shape, ShapeRequest } from './shape.ts';

const DAYS = /^(date|timestamp|timestamptz)$/;
const MAX_WIDTH = 2 ** 31 - 1;

/** The types that each transform takes. */
const SOURCE_TYPES: Readonly<Record<string, RegExp>> = {
  identity: /./,
  year: DAYS,
  month: DAYS,
  day: DAYS,
  hour: /^timestamp/,
  bucket: /^(?!boolean|float|double)/,
  truncate: /^(int|long|decimal|string|binary)/,
};

interface Wanted {
  readonly source: Field;
  readonly kind: string;
  readonly transform: string;
}

/** The table's own, unless the output names others and replaces everything. */
export function partitionFieldsFor(
  { partition, everPartitioned }: Shape,
  fields: readonly Field[],
  { partitionBy, isReplaced }: ShapeRequest,
): readonly PartitionField[] {
  if (partitionBy === undefined) return partition;
  const wanted = rejoined(partitionBy).map((text) => parse(text, fields));
  const roles = wanted.map(({ source, kind }) => `${source.id} ${TIME_TRANSFORMS.includes(kind) ? 'time' : kind}`);
  const repeated = wanted[roles.findIndex((role, position) => roles.indexOf(role) < position)];
  if (repeated) refuse(`"${repeated.source.name}" is named twice.`);
  const isFor = (field: PartitionField, { source, transform }: Wanted): boolean =>
    field['source-id'] === source.id && field.transform === transform;
  const inUse = partition.filter(({ transform }) => transform !== 'void');
  const isSame = inUse.length === wanted.length && wanted.every((one) => inUse.some((field) => isFor(field, one)));
  if (isSame) return partition;
  if (!isReplaced) {
    const current = inUse.map((field) => describe(field, fields)).join(', ');
    refuse(`the table is partitioned by [${current}]. Only mode: overwrite, with no where, may change that.`);
  }
  let lastId = lastPartitionId([{ 'spec-id': 0, fields: everPartitioned }]);
  return wanted.map(
    (one) =>
      everPartitioned.find((field) => isFor(field, one)) ?? {
        name: nameOf(one, [...fields, ...everPartitioned]),
        transform: one.transform,
        'source-id': one.source.id,
        'field-id': ++lastId,
      },
  );
}

/** YAML cuts `[bucket(16, id)]` at its comma. */
function rejoined(items: readonly string[]): string[] {
  return items
    .join('\0')
    .replace(/((?:^|\0)(?:bucket|truncate)\(\d+)\0/gi, '$1, ')
    .split('\0')
    .filter(Boolean);
}

function parse(text: string, fields: readonly Field[]): Wanted {
  const named = (name: string): Field | undefined =>
    fields.find((field) => field.name === name) ?? fields.find((one) => one.name.toLowerCase() === name.toLowerCase());
  const call = named(text) ? undefined : /^(\w+)\(\s*(?:(\d+)\s*,\s*)?"?(.+?)"?\s*\)$/s.exec(text);
  const [, spelled = 'identity', width, name = text] = call ?? [];
  const kind = spelled.toLowerCase();
  const takesWidth = kind === 'bucket' || kind === 'truncate';
  const isWidthRight = takesWidth ? Number(width) > 0 && Number(width) <= MAX_WIDTH : width === undefined;
  if (!Object.hasOwn(SOURCE_TYPES, kind) || !isWidthRight) {
    refuse(`"${text}" is none of c, year(c), month(c), day(c), hour(c), bucket(16, c) and truncate(4, c).`);
  }
  const names = fields.map((field) => field.name);
  const source = named(name) ?? refuse(`the result has no column "${name}". ${suggest(name, names)}`);
  if (typeof source.type !== 'string' || !SOURCE_TYPES[kind]?.test(source.type)) {
    refuse(`Iceberg cannot partition by ${text}, since ${source.name} is ${sqlType(source.type)}.`);
  }
  return { source, kind, transform: takesWidth ? `${kind}[${Number(width)}]` : kind };
}

function nameOf({ source, kind }: Wanted, others: readonly { readonly name: string }[]): string {
  if (kind === 'identity') return source.name;
  const name = `${source.name}_${kind === 'truncate' ? 'trunc' : kind}`;
  return unusedName(name, (candidate) => others.some((other) => other.name === candidate));
}

function describe(field: PartitionField, fields: readonly Field[]): string {
  const { kind, width } = withTypes(field, '');
  const { name = '' } = allFields({ type: 'struct', fields }).find(({ id }) => id === field['source-id']) ?? {};
  return kind === 'identity' ? name : `${kind}(${width > 0 ? `${width}, ` : ''}${name})`;
}

function refuse(reason: string): never {
  throw new FanjoinError('job', `output.partitionBy: ${reason}`);
}
