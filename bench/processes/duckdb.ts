// The baseline: one DuckDB process on all cores, which runs the SQL that it is given.
import { DuckDBInstance } from '@duckdb/node-api';

const instance = await DuckDBInstance.create(':memory:', { preserve_insertion_order: 'false' });
await (await instance.connect()).run(process.argv[2] ?? '');
