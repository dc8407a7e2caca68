/** A cell of text, or a JSON value whose numbers are strings that start with `NUMBER`, so that no digit is lost. */
export type Value = string | boolean | null | Value[] | { [key: string]: Value };

/** Half a surrogate pair, with which no text starts. */
export const NUMBER = '\udfff';

export function isObject(value: Value): value is { [key: string]: Value } {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** A scalar as it reads, and anything else as JSON. */
export function textOf(value: Value): string {
  if (typeof value !== 'string') return jsonOf(value);
  return value[0] === NUMBER ? value.slice(1) : value;
}

export function jsonOf(value: Value): string {
  if (Array.isArray(value)) return `[${value.map(jsonOf).join(',')}]`;
  if (isObject(value)) {
    const members = Object.entries(value).map(([key, member]) => `${JSON.stringify(key)}:${jsonOf(member)}`);
    return `{${members.join(',')}}`;
  }
  return typeof value === 'string' && value[0] === NUMBER ? value.slice(1) : JSON.stringify(value);
}

/** An object's member, whatever the case of its key. */
export function memberNamed(object: { [key: string]: Value }, key: string): Value {
  if (Object.hasOwn(object, key)) return object[key] ?? null;
  return Object.entries(object).find(([other]) => other.toLowerCase() === key.toLowerCase())?.[1] ?? null;
}
