import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { DuckDBConnection } from '@duckdb/node-api';
import { literal } from '../../engine/duckdb/sql-text.ts';
import { PROCESSES } from '../contenders.ts';
import { type Measurement, measure } from '../measure.ts';
import { javaBeside, PEER_SOURCES, sparkPython } from '../peers.ts';
import { findProgram, findPython } from '../programs.ts';
import type { Workload } from './data.ts';

/** What an engine's process is told. It prints the seconds of each query, as one line of JSON. */
export interface Order extends Workload {
  /** It writes each query's rows here, as NAME.csv with a header. */
  readonly answers: string;
  /** For fanjoin. */
  readonly work?: string;
  readonly splitSize?: number;
  /** For Trino: each table's columns, as in CREATE TABLE. */
  readonly columns?: Readonly<Record<string, string>>;
}

export interface Engine {
  readonly name: string;
  readonly command: readonly [program: string, script: string];
  readonly env?: NodeJS.ProcessEnv;
}

export interface Timing extends Measurement {
  /** Seconds by query, which leave out the engine's start. */
  readonly queries: Readonly<Record<string, number>>;
}

export const DUCKDB: Engine = { name: 'DuckDB', command: [process.execPath, join(PROCESSES, 'duckdb-suite.js')] };
export const FANJOIN: Engine = { name: 'fanjoin', command: [process.execPath, join(PROCESSES, 'library-suite.js')] };

/** Those that are installed. */
export function peerEngines(): Engine[] {
  const [trino, anyPython, spark] = [findProgram('trino-server'), findPython('pass'), sparkPython()];
  const engines: Engine[] = [];
  if (trino && anyPython) {
    engines.push({ name: 'Trino', command: [anyPython, join(PEER_SOURCES, 'suite_trino.py')], env: javaBeside(trino) });
  }
  if (spark) {
    engines.push({ name: 'Spark', command: [spark, join(PEER_SOURCES, 'suite_spark.py')], env: javaBeside(spark) });
  }
  return engines;
}

export async function runEngine({ command, env }: Engine, order: Order, file: string): Promise<Timing> {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, JSON.stringify(order));
  const measurement = await measure(command[0], [command[1], file], env);
  return { ...measurement, queries: JSON.parse(measurement.stdout.trim().split('\n').at(-1) ?? '') };
}

export async function columnsOf({ tables }: Workload, duckdb: DuckDBConnection): Promise<Order['columns']> {
  const columns: Record<string, string> = {};
  for (const [name, folder] of Object.entries(tables)) {
    const described = await duckdb.runAndReadAll(`DESCRIBE FROM ${literal(join(folder, '*.parquet'))}`);
    columns[name] = described
      .getRowsJS()
      .map(([column, type]) => `${column} ${type}`)
      .join(', ');
  }
  return columns;
}
