export { type ErrorKind, FanjoinError } from './engine/errors.ts';
export { defineJob, lookup, map, reduce, sql } from './engine/job/code/define.ts';
export type {
  ColumnType,
  Emit,
  JobDefinition,
  MapTask,
  RowOf,
  Rows,
  Shape,
  SqlFunction,
  Task,
} from './engine/job/code/types.ts';
export type { JobInput, TableInput } from './engine/job/job-input.ts';
export type { Column } from './engine/model/column.ts';
export type { JoinReceipt, Progress, Receipt, StageReceipt, TableReceipt } from './engine/model/receipt.ts';
export { PreciseDate, PreciseNumber } from './engine/receipt/exact-values.ts';
export { type Row, RunFailure, type RunResult } from './engine/receipt/run-result.ts';
export type { Forecast } from './engine/schedule/forecast.ts';
export { explain, run } from './statemachine/api.ts';
export type { RunOptions } from './statemachine/run-locally.ts';
