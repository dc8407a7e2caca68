export { copyOptions, encodeFor, uniqueNames } from './encoding.ts';
export { checkLayout } from './layout.ts';
export { type LocalPart, type Part, writeParts } from './parts.ts';
export { beginOutput, commitOutput } from './publish.ts';
export { sinkOf } from './registry.ts';
export type { Change, Destination } from './sink.ts';
