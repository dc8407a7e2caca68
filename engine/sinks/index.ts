export { type Copy, makeCopies } from './copies.ts';
export { copyOptions, encodeFor, uniqueNames } from './encoding.ts';
export { checkLayout, checkRowCount } from './layout.ts';
export { type LocalPart, type Part, writeParts } from './parts.ts';
export { beginOutput, commitOutputs, layoutFor, placeOutputs } from './publish.ts';
export { sinkOf } from './registry.ts';
export type { Destination, Write } from './sink.ts';
