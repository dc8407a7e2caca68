import type { Column } from '../model/column.ts';
import type { Destination } from './destination.ts';
import type { Part, PublishContext, Published } from './parts.ts';
import { publishFile } from './publish-file.ts';
import { publishFolder } from './publish-folder.ts';

export { type Destination, prepareOutput } from './destination.ts';
export { copyOptions, encodeFor, uniqueNames } from './encoding.ts';
export { checkLayout, partLayout } from './layout.ts';
export { type LocalPart, type Part, type Published, writeParts } from './parts.ts';

/** Makes the parts, in order, the output, unless a later run's result is there. Safe to repeat at any point. */
export function publish(
  destination: Destination,
  parts: readonly Part[],
  columns: readonly Column[],
  context: PublishContext,
): Promise<Published> {
  const filled = parts.filter((part) => part.rows > 0);
  return (destination.layout.single ? publishFile : publishFolder)(destination, filled, columns, context);
}
