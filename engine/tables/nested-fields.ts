import pMap from 'p-map';
import type { Session } from '../duckdb/session.ts';
import { identifier } from '../duckdb/sql-text.ts';
import type { MappedField } from '../model/overlay.ts';
import { checkType } from './settings.ts';

export function structField(name: string, children: readonly MappedField[]): MappedField {
  const members = children.map((child) => `${identifier(child.name)} ${child.type}`);
  return { name, children, type: `STRUCT(${members.join(', ')})` };
}

export function listField(name: string, element: MappedField): MappedField {
  return { name, children: [element], type: `${element.type}[]` };
}

export function mapField(name: string, key: MappedField, value: MappedField): MappedField {
  return { name, children: [key, value], type: `MAP(${key.type}, ${value.type})` };
}

/** The columns with their nested types as DuckDB prints them, which quotes only some names. */
export function spelledOut(fields: readonly MappedField[], table: string, session: Session): Promise<MappedField[]> {
  const spell = async (field: MappedField): Promise<MappedField> =>
    field.children
      ? { ...field, type: await checkType(field.type, `The type of ${table}.${field.name}`, session) }
      : field;
  return pMap(fields, spell, { concurrency: 1 });
}
