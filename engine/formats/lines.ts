import { textFormat } from './text/load.ts';
import type { TextRecord } from './text/text-format.ts';

/** Each line, without its line end, is a row of one column. */
export const lines = textFormat({
  layout: (_, { skipRows = 0, comment }) => ({
    skipLines: skipRows,
    newline: '\n',
    columns: [{ name: 'line', key: 'line' }],
    spelling: {},
    records: (text) => eachLine(text, comment, (line) => [{ cells: [line] }]),
  }),
});

/** The records of a format in which none spans lines. */
export function* eachLine(
  text: string,
  comment: string | undefined,
  parse: (line: string) => readonly Pick<TextRecord, 'cells' | 'fault' | 'skipped'>[],
): Generator<TextRecord> {
  for (let start = 0, end = 0; start < text.length; start = end) {
    end = text.indexOf('\n', start) + 1;
    if (comment && text.startsWith(comment, start)) {
      yield { start, end, lines: 1, skipped: 'lines' };
      continue;
    }
    const records = parse(text.slice(start, text[end - 2] === '\r' ? end - 2 : end - 1));
    let left = records.length;
    for (const { cells, fault, skipped } of records)
      yield { start, end, lines: --left === 0 ? 1 : 0, cells, fault, skipped };
  }
}
