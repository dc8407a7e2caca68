export { describeTable } from './describe.ts';
export { placeOfRow, type SourceContext } from './format.ts';
export { checkSettled, learn, writeRejects } from './learn.ts';
export { listTable, tableFolders, tableReads } from './listing.ts';
export { planScans } from './plan-scans.ts';
export type { Reading, ScanReport } from './report.ts';
export { divideScan, inPlacePaths, type Scan, scanBytes } from './scan.ts';
export type { Filter, Table, TableColumn, TableRead, TableSummary } from './table.ts';
export { withScans } from './views.ts';
