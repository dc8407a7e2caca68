import { messageOf } from '../../errors.ts';
import type { Scan, Settings } from '../../model/scan.ts';
import type { Fault, StoredColumn } from '../../model/scan-report.ts';
import { eachLine } from '../lines.ts';
import { textFormat } from '../text/load.ts';
import type { DirectReader, Layout, TextRecord } from '../text/text-format.ts';
import type { Spelling } from '../values/notation.ts';
import { isObject, type Value } from '../values/value.ts';
import { directReader } from './direct.ts';
import { needsFraming, objectsIn } from './framing.ts';
import { oneToALine } from './items.ts';
import { parseExactly } from './numbers.ts';

type Parsed = Pick<TextRecord, 'cells' | 'fault'>;

/** Of objects and arrays within one another. */
const MAX_DEPTH = 500;

/** JSON Lines, an array of objects, or objects that run on or are printed over several lines. */
export const json = textFormat({
  reframe: async (stream) => ((await needsFraming(stream)) ? (chunks) => oneToALine(chunks, stream.path) : undefined),
  layout: (head, settings) => new JsonLayout(head, settings),
});

class JsonLayout implements Layout {
  readonly skipLines: number;
  readonly newline = '\n';
  /** One for each spelling of a key. */
  readonly columns: StoredColumn[] = [];
  readonly spelling: Spelling;
  readonly #head: string;
  readonly #comment: string | undefined;
  readonly #positions = new Map<string, number>();
  /** The positions of each key's spellings, by the key in lower case, and those lists that have several. */
  readonly #spellings = new Map<string, number[]>();
  readonly #varied: number[][] = [];

  constructor(head: string, { skipRows = 0, comment, dateFormat, timestampFormat }: Settings) {
    this.skipLines = skipRows;
    this.spelling = { json: true, dateFormat, timestampFormat };
    this.#head = head;
    this.#comment = comment;
  }

  records(text: string): Iterable<TextRecord> {
    return eachLine(text, this.#comment, (line) => this.#parseLine(line.trim()));
  }

  direct(scan: Scan, skipLines: number): DirectReader | undefined {
    return skipLines > 0 ? undefined : directReader(scan, this.#head, this.#comment);
  }

  #parseLine(line: string): Parsed[] {
    if (line === '') return [{}];
    const whole = this.#parse(line);
    if (!whole.fault) return [whole];
    const objects = objectsIn(line);
    return objects.length > 0 && objects.every((text) => text[0] === '{')
      ? objects.map((text) => this.#parse(text))
      : [whole];
  }

  #parse(text: string): Parsed {
    const { object: record, fault } = parseObject(text);
    if (!record) return { fault };
    const cells: Value[] = [];
    for (const key in record) cells[this.#positions.get(key) ?? this.#add(key)] = record[key] ?? null;
    for (const positions of this.#varied) {
      if (positions.filter((position) => position in cells).length < 2) continue;
      for (const position of positions) Object.assign(this.columns[position] as StoredColumn, { exact: true });
    }
    return { cells };
  }

  #add(key: string): number {
    const position = this.columns.push({ name: key, key }) - 1;
    const positions = this.#spellings.get(key.toLowerCase()) ?? [];
    this.#positions.set(key, position);
    this.#spellings.set(key.toLowerCase(), positions);
    if (positions.push(position) === 2) this.#varied.push(positions);
    return position;
  }
}

export function parseObject(text: string): { object?: { [key: string]: Value }; fault?: Fault } {
  let object: Value;
  try {
    object = parseExactly(text) ?? {};
  } catch (error) {
    return { fault: { reason: `it is not JSON (${messageOf(error).replace(/( in JSON)? at position.*|, .*/s, '')})` } };
  }
  if (!isObject(object)) return { fault: { reason: 'it is not a JSON object' } };
  if (text.length > 2 * MAX_DEPTH && nestsPast(object, MAX_DEPTH))
    return { fault: { reason: `it nests deeper than the limit of ${MAX_DEPTH} levels` } };
  return { object };
}

function nestsPast(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((inner) => nestsPast(inner, levels - 1));
}
