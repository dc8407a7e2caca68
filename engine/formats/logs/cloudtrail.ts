import { literal } from '../../duckdb/sql-text.ts';
import { FanjoinError } from '../../errors.ts';
import type { Scan } from '../../model/scan.ts';
import { KB } from '../../units.ts';
import { oneToALine } from '../json/items.ts';
import { parseObject } from '../json/json.ts';
import { eachLine } from '../lines.ts';
import type { ByteStream, Transform } from '../text/byte-stream.ts';
import { textFormat } from '../text/load.ts';
import type { DirectReader, TextRecord } from '../text/text-format.ts';
import { isNested } from '../values/convert.ts';
import { memberNamed } from '../values/value.ts';
import { CLOUDTRAIL_KEYS } from './entries.ts';
import { refuseColumns } from './line-log.ts';

/** An event's keys, by their columns' names. */
const KEYS = new Map(CLOUDTRAIL_KEYS.map(({ name }) => [name.toLowerCase(), name]));
const COLUMNS = [...KEYS.keys()].map((name) => ({ name, key: name }));

/** A row for each event in a file's `Records`. */
export const cloudtrail = textFormat({
  reframe,
  sniff(_, settings) {
    refuseColumns(settings);
    return settings;
  },
  layout: () => ({
    skipLines: 0,
    newline: '\n',
    columns: COLUMNS,
    spelling: { json: true, fixedKeys: true },
    records: (text) => eachLine(text, undefined, (line) => [parse(line)]),
    direct,
  }),
});

async function reframe(stream: ByteStream): Promise<Transform> {
  const start = (await stream.peek(KB)).toString();
  if (/^\s*\{\s*"Records"\s*:\s*\[/.test(start)) return (chunks) => oneToALine(chunks, stream.path, { wrapped: true });
  if (start.includes('"digestStartTime"')) return noEvents;
  const advice = "If it is not part of the table, narrow the table's path.";
  throw new FanjoinError('data', `${stream.path} is not a CloudTrail log: it does not start with Records.\n${advice}`);
}

/** A trail keeps digests of its files beside them. */
async function* noEvents(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  for await (const chunk of chunks) yield chunk.subarray(0, 0);
}

function parse(line: string): Pick<TextRecord, 'cells' | 'fault'> {
  if (line === '') return {};
  const { object, fault } = parseObject(line);
  return object ? { cells: CLOUDTRAIL_KEYS.map(({ name }) => memberNamed(object, name)) } : { fault };
}

function direct({ columns }: Scan): DirectReader {
  const aliases = columns.map((_, index) => `f${index}`);
  const types = columns.map(
    ({ key, rule }) => `${literal(KEYS.get(key) ?? key)}: '${isNested(rule) ? 'JSON' : 'VARCHAR'}'`,
  );
  return {
    call: 'read_json',
    options: `format = 'newline_delimited', compression = 'uncompressed', records = true, columns = {${types.join(', ') || `'_': 'JSON'`}}`,
    aliases,
    cells: [...aliases.map((alias) => `${alias}::VARCHAR`), 'false'],
  };
}
