import { FanjoinError } from '../../errors.ts';
import type { Restriction } from '../../iceberg/restrictions.ts';
import { type Field, sqlType } from '../../iceberg/schema.ts';
import { fromText } from '../../iceberg/values.ts';
import { suggest } from '../../suggest.ts';
import type { KeyRanges } from '../sink.ts';
import { positionOf } from './shape.ts';

export function keyFields(key: readonly string[], fields: readonly Field[]): (Field & { readonly type: string })[] {
  return key.map((name) => {
    const field = fields[positionOf(name, fields)];
    if (!field) {
      const names = fields.map((one) => one.name);
      throw new FanjoinError('job', `output.key: the table has no column "${name}". ${suggest(name, names)}`);
    }
    const { type } = field;
    if (typeof type === 'string') return { ...field, type };
    throw new FanjoinError('job', `output.key: "${name}" is ${sqlType(type)}, and a key is made of single values.`);
  });
}

/** What a file must be able to hold if it has one of the result's keys. */
export function restrictionsOf(ranges: KeyRanges, key: readonly string[], fields: readonly Field[]): Restriction[] {
  return keyFields(key, fields).map(({ id, type }, position) => {
    const [least = null, greatest = null] = ranges[position] ?? [];
    if (least === null || greatest === null) return { id, type, ranges: [] };
    const [min, max] = [least, greatest].map((text) => fromText(type, text));
    return { id, type, ranges: [type === 'uuid' || Number.isNaN(max) ? {} : { min, max }] };
  });
}
