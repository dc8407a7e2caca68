import type { MappedField } from '../../model/overlay.ts';
import { listField, mapField, structField } from '../nested-fields.ts';

const TYPES = new Map([
  ['string', 'VARCHAR'],
  ['varchar', 'VARCHAR'],
  ['char', 'VARCHAR'],
  ['bigint', 'BIGINT'],
  ['int', 'INTEGER'],
  ['integer', 'INTEGER'],
  ['smallint', 'SMALLINT'],
  ['tinyint', 'TINYINT'],
  ['float', 'FLOAT'],
  ['double', 'DOUBLE'],
  ['boolean', 'BOOLEAN'],
  ['binary', 'BLOB'],
  ['date', 'DATE'],
  ['timestamp', 'TIMESTAMP'],
]);

/** A column of a type such as `array<struct<id:int,price:decimal(8,2)>>`. Undefined if no SQL type matches that. */
export function hiveField(name: string, type: string): MappedField | undefined {
  const shape = shapeOf(name, type.trim());
  return shape && { ...shape, storedAs: [name] };
}

function shapeOf(name: string, type: string): MappedField | undefined {
  const [, word = '', size = '', inner] = /^(\w+)\s*(?:\(([\d, ]*)\)|<(.*)>)?$/s.exec(type) ?? [];
  const kind = word.toLowerCase();
  if (kind === 'decimal') {
    const [precision = 10, scale = 0] = size.match(/\d+/g) ?? [];
    return { name, type: `DECIMAL(${precision},${scale})` };
  }
  if (inner === undefined) {
    const plain = TYPES.get(kind);
    return plain === undefined ? undefined : { name, type: plain };
  }
  const parts = partsOf(inner).map((part) => {
    const [, quoted, bare = '', memberType = ''] = /^\s*(?:`([^`]*)`|([^:]*?))\s*:(.*)$/s.exec(part) ?? [];
    return kind === 'struct' ? hiveField(quoted ?? bare, memberType) : shapeOf(name, part.trim());
  });
  const children = parts.filter((part) => part !== undefined);
  const [first, second] = children;
  if (!first || children.length < parts.length) return undefined;
  if (kind === 'struct') return structField(name, children);
  if (kind === 'array' && !second) return listField(name, first);
  return kind === 'map' && second ? mapField(name, first, second) : undefined;
}

/** Splits at the commas that no bracket holds. */
function partsOf(list: string): string[] {
  const parts = [''];
  let depth = 0;
  for (const [token] of list.matchAll(/`[^`]*`|./gs)) {
    if (token === '<' || token === '(') depth++;
    if (token === '>' || token === ')') depth--;
    if (token === ',' && depth === 0) parts.push('');
    else parts[parts.length - 1] += token;
  }
  return parts;
}
