import { buffer } from 'node:stream/consumers';

/** A result's CSV lines without the header, sorted. */
export async function sortedLines(result) {
  return (await buffer(result.text('csv'))).toString().split('\n').slice(1, -1).sort();
}

export function range(count, make) {
  return Array.from({ length: count }, (_, index) => make(index));
}

/** A text file of `count` lines under a header. */
export function linesOf(header, count, make) {
  return `${[header, ...range(count, make)].join('\n')}\n`;
}
