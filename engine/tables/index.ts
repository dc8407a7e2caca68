export { describeListing, describeTable } from './describe.ts';
export { ambiguitiesOf, checkSettled, learn, spoilersOf, writeRejects } from './learn.ts';
export { type Listing, listTable, tableFolders, tableReads } from './listing.ts';
export { planScans } from './plan-scans.ts';
export { firstRows } from './preview.ts';
export type { Table } from './table.ts';
