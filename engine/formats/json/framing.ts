import { MB } from '../../units.ts';
import { type ByteStream, MAX_RECORD_BYTES } from '../text/byte-stream.ts';
import { HEAD_BYTES } from '../text/decode.ts';

/** A string on one line, a bracket or a line feed. A lone quote is a string that a line end cuts. */
const MARKS = /"[^"\\\n]*(?:\\.[^"\\\n]*)*"|["{}[\],:\n]/g;

/**
 * Whether a file is something else than JSON Lines: an array, objects that run on with no line end, or one over several
 * lines. JSON Lines with a broken first line is still JSON Lines, so that the rows below are not lost with it.
 */
export async function needsFraming(stream: ByteStream): Promise<boolean> {
  for (let length = HEAD_BYTES; ; length *= 4) {
    const bytes = await stream.peek(length);
    const text = bytes.toString('latin1').trimStart();
    const verdict = judge(text, bytes.length < length);
    if (verdict !== undefined || length >= MAX_RECORD_BYTES) return (verdict ?? true) || wrapsLater(text);
  }
}

/** Whether the first line that does not end with an object starts one that goes on over several. */
function wrapsLater(text: string): boolean {
  const end = text.search(/[^}\s] *\r?\n/);
  const rest = text.slice(text.lastIndexOf('\n', end) + 1);
  return end > 0 && text[0] === '{' && rest[0] === '{' && judge(rest, true) === true;
}

/** Undefined if the start of the file does not tell. */
function judge(text: string, isAll: boolean): boolean | undefined {
  if (/^(\[|\{\s*\n\s*["}])/.test(text)) return true;
  if (text[0] !== '{') return false;
  const open: string[] = [];
  let previous = '';
  let spansLines = false;
  for (const { 0: mark, index } of text.matchAll(MARKS)) {
    if (mark === '\n') {
      spansLines = true;
      continue;
    }
    if (mark === '"') return isAll || text.includes('\n', index) ? false : undefined;
    if (mark === '{' && open.length > 0) {
      const isValue = open.at(-1) === '[' ? previous === '[' || previous === ',' : previous === ':';
      if (!isValue) return false;
    }
    if (mark === '{' || mark === '[') open.push(mark);
    else if (mark === '}' || mark === ']') open.pop();
    if (open.length === 0) return spansLines || runsOn(text.slice(index + 1));
    if (spansLines && index > MB) return true;
    previous = mark;
  }
  return isAll ? false : undefined;
}

/** A file that has line ends keeps its lines, each of which may hold several objects. */
function runsOn(afterFirst: string): boolean {
  return /^[ \t]*\{/.test(afterFirst) && !afterFirst.trimEnd().includes('\n');
}

/** The objects of a line, one after another with at most a comma after each. The last may be cut short. */
export function objectsIn(line: string): string[] {
  const objects: string[] = [];
  let start = 0;
  let depth = 0;
  const from = (at: number, end?: number): string => line.slice(at, end).replace(at > 0 ? /^\s*,?\s*/ : '', '');
  for (const { 0: mark, index } of line.matchAll(MARKS)) {
    if (mark === '{') depth++;
    if (mark !== '}' || --depth > 0) continue;
    objects.push(from(start, index + 1));
    start = index + 1;
  }
  return from(start) === '' ? objects : [...objects, from(start)];
}
