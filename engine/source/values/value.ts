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

/** A value for a message: quoted, short, and free of control characters. */
export function show(text: string): string {
  const quoted = JSON.stringify(text.length > 80 ? `${text.slice(0, 80)}…` : text);
  return quoted.replace(
    /[\p{Cc}\p{Cf}]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** "a BIGINT", "an INTEGER". */
export function aOrAn(type: string): string {
  return `${/^[AEIO]/.test(type) ? 'an' : 'a'} ${type}`;
}
