// The baseline for a suite: one DuckDB process on all cores.
import { readFileSync } from 'node:fs';
import { DuckDBInstance } from '@duckdb/node-api';
import type { Order } from '../suites/engines.ts';

const { tables, queries, answers }: Order = JSON.parse(readFileSync(process.argv[2] ?? '', 'utf8'));
const duckdb = await (await DuckDBInstance.create(':memory:', { preserve_insertion_order: 'false' })).connect();
const literal = (text: string): string => `'${text.replaceAll("'", "''")}'`;
for (const [name, folder] of Object.entries(tables)) {
  await duckdb.run(`CREATE VIEW ${name} AS FROM read_parquet(${literal(`${folder}/*.parquet`)})`);
}
const seconds: Record<string, number> = {};
for (const [name, sql] of Object.entries(queries)) {
  const startedAt = performance.now();
  await duckdb.run(`COPY (${sql}\n) TO ${literal(`${answers}/${name}.csv`)}`);
  seconds[name] = (performance.now() - startedAt) / 1000;
}
console.log(JSON.stringify(seconds));
