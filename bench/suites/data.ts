import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { DuckDBConnection } from '@duckdb/node-api';
import { literal } from '../../engine/duckdb/sql-text.ts';
import { findPython } from '../programs.ts';

/** A folder with a folder of Parquet for each table, and `queries/`. */
export interface DataSet {
  readonly name: string;
  write(folder: string, making: Making): Promise<void> | void;
}

export interface Making {
  /** Where the data sets of this scale are kept. */
  readonly data: string;
  readonly scale: number;
  readonly duckdb: DuckDBConnection;
}

/** A suite's tables and queries, by name. */
export interface Workload {
  readonly tables: Readonly<Record<string, string>>;
  readonly queries: Readonly<Record<string, string>>;
}

const QUERIES = 'queries';
const CLI = fileURLToPath(new URL('../../dist/cli.js', import.meta.url));

/** Writes a data set unless an earlier run has, and gives its folder. */
export async function make({ name, write }: DataSet, making: Making): Promise<string> {
  const folder = join(making.data, name);
  if (existsSync(folder)) return folder;
  console.error(`Generating ${folder}`);
  const partial = `${folder}.partial`;
  rmSync(partial, { recursive: true, force: true });
  mkdirSync(partial, { recursive: true });
  await write(partial, making);
  renameSync(partial, folder);
  return folder;
}

export function workloadIn(folder: string, chosen = /./): Workload {
  const tables = readdirSync(folder).filter((name) => name !== QUERIES);
  const names = readdirSync(join(folder, QUERIES)).map((file) => file.replace('.sql', ''));
  const sqlOf = (name: string): string =>
    readFileSync(join(folder, QUERIES, `${name}.sql`), 'utf8').replace(/;\s*$/, '');
  return {
    tables: Object.fromEntries(tables.map((name) => [name, join(folder, name)])),
    queries: Object.fromEntries(
      names
        .filter((name) => chosen.test(name))
        .sort()
        .map((name) => [name, sqlOf(name)]),
    ),
  };
}

/** With the TPC's own generators, at this scale factor for each of the benchmark's. */
export function tpc(name: 'tpch' | 'tpcds', factor: number): DataSet {
  return {
    name,
    write(folder, { scale }) {
      const python = findPython("import duckdb; assert duckdb.__version__.startswith('0.10.')");
      if (!python) throw new Error('TPC data needs python-duckdb=0.10.2, from conda-forge, in a python on the PATH.');
      const script = fileURLToPath(new URL('../tpc/generate.py', import.meta.url));
      execFileSync(python, [script, name, String(factor * scale), folder], { stdio: ['ignore', 2, 2] });
    },
  };
}

/** The same rows in as many files, but in no order within a file or among them. */
export function shuffled(original: DataSet): DataSet {
  return {
    name: `${original.name}-random`,
    async write(folder, making) {
      const from = await make(original, making);
      cpSync(join(from, QUERIES), join(folder, QUERIES), { recursive: true });
      for (const [table, path] of Object.entries(workloadIn(from).tables)) {
        const files = readdirSync(path).length;
        const rows = `read_parquet(${literal(join(path, '*.parquet'))})`;
        const share = (file: number): string =>
          `FROM ${rows} WHERE hash(#1, #2, #3) % ${files} = ${file} ORDER BY hash(#3, #2, #1, 1)`;
        await writeTable(join(folder, table), files, share, making.duckdb);
      }
    },
  };
}

/** The same rows as Iceberg tables, with a commit for each file. */
export function asIceberg(original: DataSet): DataSet {
  return {
    name: `${original.name}-iceberg`,
    async write(folder, making) {
      const from = await make(original, making);
      cpSync(join(from, QUERIES), join(folder, QUERIES), { recursive: true });
      const work = `${folder}-work`;
      for (const [table, path] of Object.entries(workloadIn(from).tables)) {
        for (const file of readdirSync(path).sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))) {
          const input = ['--sql', 'FROM t', '--table', `t=${join(path, file)}`];
          const output = [
            '--output',
            join(folder, table),
            '--set',
            'output.format=iceberg',
            '--set',
            'output.mode=append',
          ];
          execFileSync(process.execPath, [CLI, 'run', ...input, ...output, '--work', work]);
          rmSync(work, { recursive: true });
        }
      }
    },
  };
}

export async function writeTable(
  folder: string,
  files: number,
  rowsOf: (file: number) => string,
  duckdb: DuckDBConnection,
): Promise<void> {
  mkdirSync(folder);
  for (let file = 0; file < files; file++) {
    await duckdb.run(`COPY (${rowsOf(file)}) TO ${literal(join(folder, `part-${file}.parquet`))}`);
  }
}

export function writeQueries(folder: string, queries: Workload['queries']): void {
  mkdirSync(join(folder, QUERIES));
  for (const [name, sql] of Object.entries(queries)) writeFileSync(join(folder, QUERIES, `${name}.sql`), sql);
}
