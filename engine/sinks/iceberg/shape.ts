import { FanjoinError } from '../../errors.ts';
import { currentSchema, type Metadata, type PartitionField, specWithId } from '../../iceberg/metadata.ts';
import { allFields, type Field, type IcebergType, isPromotion, sqlType, withSqlNames } from '../../iceberg/schema.ts';
import type { Column } from '../../model/column.ts';
import { uniqueNames } from '../encoding.ts';
import { partitionFieldsFor } from './partition-by.ts';
import { newField, withIds } from './result-types.ts';

/** All of a table that decides what its data files look like. */
export interface Shape {
  readonly fields: readonly Field[];
  readonly lastColumnId: number;
  readonly partition: readonly PartitionField[];
  /** Those of every spec so far, since a field that comes back has its old id. */
  readonly everPartitioned: readonly PartitionField[];
  /** The ids of the columns that sort the table or identify its rows. */
  readonly keyIds: readonly number[];
}

export interface ShapeRequest {
  readonly partitionBy?: readonly string[];
  /** Nothing of the table is left, so its columns and partitions may become the result's. */
  readonly isReplaced: boolean;
}

export const NO_SHAPE: Shape = { fields: [], lastColumnId: 0, partition: [], everPartitioned: [], keyIds: [] };

export function shapeOf(metadata: Metadata): Shape {
  const schema = currentSchema(metadata);
  const sortIds = metadata['sort-orders'].flatMap(({ fields }) => fields.map((field) => field['source-id']));
  return {
    fields: schema.fields,
    lastColumnId: metadata['last-column-id'],
    partition: specWithId(metadata).fields,
    everPartitioned: metadata['partition-specs'].flatMap(({ fields }) => fields),
    keyIds: [...sortIds, ...(schema['identifier-field-ids'] ?? [])],
  };
}

/** The shape that a table takes to hold a result. Given that shape, it changes nothing more. */
export function evolve(shape: Shape, columns: readonly Column[], request: ShapeRequest): Shape {
  const evolution = new Evolution(shape, request.isReplaced);
  const given = uniqueNames(columns).map(({ name, type }) => newField(name, type));
  const fields = evolution.merge(shape.fields, given);
  const partition = partitionFieldsFor(shape, fields, request);
  const added = partition.filter(
    (field) => !shape.everPartitioned.some((old) => old['field-id'] === field['field-id']),
  );
  const everPartitioned = [...shape.everPartitioned, ...added];
  return { ...shape, fields, lastColumnId: evolution.lastId, partition, everPartitioned };
}

/** The position of the table's field that a name in the result or the job means, in any letter case. */
export function positionOf(name: string, fields: readonly Field[]): number {
  return withSqlNames(fields).findIndex((field) => field.name.toLowerCase() === name.toLowerCase());
}

class Evolution {
  lastId: number;
  readonly #isReplaced: boolean;
  /** Other readers fail on a table that has dropped one of these. */
  readonly #anchored: ReadonlySet<number>;

  constructor({ lastColumnId, keyIds, everPartitioned }: Shape, isReplaced: boolean) {
    this.lastId = lastColumnId;
    this.#isReplaced = isReplaced;
    this.#anchored = new Set([...keyIds, ...everPartitioned.map((field) => field['source-id'])]);
  }

  merge(existing: readonly Field[], given: readonly Field[]): Field[] {
    const named = new Map(withSqlNames(existing).map(({ name }, at) => [name.toLowerCase(), existing[at] as Field]));
    const kept = given.map((field) => this.#keep(named.get(field.name.toLowerCase()), field));
    const unmatched = given.filter((_, position) => !kept[position]);
    const added = withIds(unmatched, () => ++this.lastId);
    const byId = new Map(kept.flatMap((field) => (field ? [[field.id, field]] : [])));
    if (!this.#isReplaced) return [...existing.map((field) => byId.get(field.id) ?? field), ...added];
    const missing = existing.filter((field) => !byId.has(field.id) && !this.#mayDrop(field));
    return [...kept.map((field) => field ?? (added.shift() as Field)), ...missing];
  }

  /** Undefined if the result's column is to be a new field. */
  #keep(field: Field | undefined, given: Field): Field | undefined {
    if (!field) return undefined;
    const mayDrop = this.#mayDrop(field);
    const type = this.#mergeTypes(field.type, given.type, mayDrop);
    if (type) return { ...field, type };
    if (mayDrop) return undefined;
    const types = `is ${sqlType(given.type)} in the result, but ${sqlType(field.type)} in the table`;
    throw new FanjoinError('job', `output: ${field.name} ${types}.`);
  }

  #mergeTypes(type: IcebergType, given: IcebergType, mayDrop: boolean): IcebergType | undefined {
    if (typeof type === 'string' || typeof given === 'string') {
      if (typeof type !== typeof given) return undefined;
      // Otherwise each value is cast when it is written, if that changes nothing.
      if (!mayDrop || sqlType(type) === sqlType(given) || isPromotion(given, type)) return type;
      return isPromotion(type, given) ? given : undefined;
    }
    if (type.type === 'struct' && given.type === 'struct') {
      return { ...type, fields: this.merge(type.fields, given.fields) };
    }
    if (type.type === 'list' && given.type === 'list') {
      const element = this.#mergeTypes(type.element, given.element, mayDrop);
      return element && { ...type, element };
    }
    if (type.type !== 'map' || given.type !== 'map') return undefined;
    const key = this.#mergeTypes(type.key, given.key, mayDrop);
    const value = this.#mergeTypes(type.value, given.value, mayDrop);
    return key && value && { ...type, key, value };
  }

  #mayDrop(field: Field): boolean {
    return this.#isReplaced && ![field, ...allFields(field.type)].some(({ id }) => this.#anchored.has(id));
  }
}
