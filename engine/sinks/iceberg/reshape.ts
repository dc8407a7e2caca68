import { Conflict } from '../../iceberg/commit.ts';
import { jsonText } from '../../iceberg/json.ts';
import { currentSchema, type Metadata, type PartitionField } from '../../iceberg/metadata.ts';
import { allFields, type Field, isPromotion, sqlType } from '../../iceberg/schema.ts';
import type { Update } from '../../iceberg/updates.ts';
import { type Shape, shapeOf } from './shape.ts';

/** A run's files were written for `target`, which was worked out from `base`. */
export interface Reshaping {
  readonly base: Shape;
  readonly target: Shape;
}

/** The updates after which the table, as it is now, can take a run's files, and the spec that they are then of. */
export function reshape(metadata: Metadata, shapes: Reshaping, name: string): { updates: Update[]; specId: number } {
  const { specId, updates } = specUpdates(metadata, shapes, name);
  return { specId, updates: [...schemaUpdates(metadata, shapes, name), ...updates] };
}

/** Whether files that were written for the table as it was would lose columns, or be of an earlier spec. */
export function dropsOrRepartitions({ base, target }: Reshaping): boolean {
  const kept = byId(target);
  const drops = [...byId(base).keys()].some((id) => !kept.has(id));
  return drops || (base.fields.length > 0 && !areSame(base.partition, target.partition));
}

function byId({ fields }: Shape): Map<number, Field> {
  return new Map(allFields({ type: 'struct', fields }).map((field) => [field.id, field]));
}

function schemaUpdates(metadata: Metadata, shapes: Reshaping, name: string): Update[] {
  const { base, target } = shapes;
  const now = shapeOf(metadata);
  if (areSame(now.fields, target.fields)) return [];
  if (now.lastColumnId !== base.lastColumnId || !areSame(now.fields, base.fields)) {
    if (stillHolds(now, shapes)) return [];
    if (!isStartOf(now, shapes)) throw new Conflict(name, 'another writer has changed its columns');
  }
  const id = Math.max(...metadata.schemas.map((schema) => schema['schema-id'])) + 1;
  const schema = { ...currentSchema(metadata), 'schema-id': id, fields: target.fields };
  return [
    { action: 'add-schema', schema, 'last-column-id': target.lastColumnId },
    { action: 'set-current-schema', 'schema-id': id },
  ];
}

/** Whether columns that another writer has changed mean the same by each of the ids in this run's files. */
function stillHolds(now: Shape, { base, target }: Reshaping): boolean {
  const [current, written] = [byId(now), byId(target)];
  const holds = (field: Field): boolean => {
    const { name, type, required } = current.get(field.id) ?? {};
    if (type === undefined || (required && !field.required)) return false;
    if (field.id > base.lastColumnId && name !== field.name) return false;
    if (typeof type === 'string' && typeof field.type === 'string') {
      return sqlType(type) === sqlType(field.type) || isPromotion(field.type, type);
    }
    return typeof type !== 'string' && typeof field.type !== 'string' && type.type === field.type.type;
  };
  return [...written.values()].every(holds) && now.fields.every(({ id, required }) => !required || written.has(id));
}

/** Whether the table has just been created, with the first of this run's columns. */
function isStartOf(now: Shape, { base, target }: Reshaping): boolean {
  const isNumbered = ({ id }: Field): boolean => id <= now.lastColumnId;
  const start = { ...target, fields: target.fields.filter(isNumbered) };
  return (
    base.fields.length === 0 && start.fields.length === now.fields.length && stillHolds(target, { base, target: now })
  );
}

function specUpdates(
  metadata: Metadata,
  { base, target }: Reshaping,
  name: string,
): { updates: Update[]; specId: number } {
  const meaning = (fields: readonly PartitionField[]): string =>
    fields.map((field) => `${field.transform} ${field['source-id']}`).join();
  const isWanted = (fields: readonly PartitionField[]): boolean => meaning(fields) === meaning(target.partition);
  if (isWanted(shapeOf(metadata).partition)) return { updates: [], specId: metadata['default-spec-id'] };
  const specs = metadata['partition-specs'];
  const known = specs.find(({ fields }) => isWanted(fields))?.['spec-id'];
  if (known !== undefined && isWanted(base.partition)) return { updates: [], specId: known };
  if (base.fields.length === 0 || !areSame(shapeOf(metadata).everPartitioned, base.everPartitioned)) {
    throw new Conflict(name, 'another writer has changed how it is partitioned');
  }
  const specId = known ?? Math.max(...specs.map((spec) => spec['spec-id'])) + 1;
  const added: Update = { action: 'add-spec', spec: { 'spec-id': specId, fields: target.partition } };
  return {
    specId,
    updates: [...(known === undefined ? [added] : []), { action: 'set-default-spec', 'spec-id': specId }],
  };
}

function areSame(a: object, b: object): boolean {
  return jsonText(a) === jsonText(b);
}
