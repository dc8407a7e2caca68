import { plural } from '../../units.ts';

const SPACED_FIELD = /"(.*?)"(?: |$)|([^ "][^ ]*|)(?: |$)/sy;

/** Fields with a space between them, any of which may be quoted. Undefined if a quote is never closed. */
export function spacedFields(text: string): string[] | undefined {
  const fields: string[] = [];
  for (SPACED_FIELD.lastIndex = 0; SPACED_FIELD.lastIndex < text.length; ) {
    const match = SPACED_FIELD.exec(text);
    if (!match) return undefined;
    fields.push(match[1] ?? match[2] ?? '');
  }
  return fields;
}

/** For a log whose header names every field of its lines. */
export function fieldsByHeader(delimiter: string, width: number): (line: string) => string[] | string {
  return (line) => {
    const fields = line.split(delimiter);
    while (fields.length > width && fields.at(-1) === '') fields.pop();
    return fields.length === width ? fields : `it has ${plural(fields.length, 'field')} where its file has ${width}`;
  };
}
