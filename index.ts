export type { Forecast } from './engine/cost/forecast.ts';
export type { Column } from './engine/duckdb/sql-text.ts';
export { type ErrorKind, FanjoinError } from './engine/errors.ts';
export type { JobInput, TableInput } from './engine/job/job-input.ts';
export type { JoinReceipt, Progress, Receipt, StageReceipt, TableReceipt } from './engine/receipt/receipt.ts';
export { type Row, RunFailure, type RunResult } from './engine/receipt/run-result.ts';
export { explain, run } from './statemachine/api.ts';
export type { RunOptions } from './statemachine/run-locally.ts';
