import { textFormat } from './text/load.ts';
import type { TextRecord } from './text/text-format.ts';

/** Each line, without its line end, is a row of one column. */
export const lines = textFormat({
  layout: (_, { skipRows = 0 }) => ({
    skipLines: skipRows,
    newline: '\n',
    fields: [{ name: 'line', key: 'line' }],
    spelling: {},
    records: (text) => eachLine(text, (line) => ({ cells: [line] })),
  }),
});

/** The records of a format that has one to a line. */
export function* eachLine(
  text: string,
  parse: (line: string) => Pick<TextRecord, 'cells' | 'fault'>,
): Generator<TextRecord> {
  for (let start = 0; start < text.length; ) {
    const end = text.indexOf('\n', start) + 1;
    const { cells, fault } = parse(text.slice(start, text[end - 2] === '\r' ? end - 2 : end - 1));
    yield { start, end, lines: 1, cells, fault };
    start = end;
  }
}
