export { describeSnapshot, describeTable } from './describe.ts';
export { ambiguitiesOf, checkSettled, learn, spoilersOf, writeRejects } from './learn.ts';
export { tableFolders, tableReads } from './paths.ts';
export { type Found, pinTable } from './pin.ts';
export { planScans } from './plan-scans.ts';
export { firstRows } from './preview.ts';
export type { Snapshot } from './providers/provider.ts';
export { skippedIn } from './skipped.ts';
export type { Table } from './table.ts';
