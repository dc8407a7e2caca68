// Runs a suite's queries through the library, as a user's program would, reusing nothing.
import { readFileSync } from 'node:fs';
import { run } from 'fanjoin';
import type { Order } from '../suites/engines.ts';

const { tables, queries, answers, work, splitSize }: Order = JSON.parse(readFileSync(process.argv[2] ?? '', 'utf8'));
const seconds: Record<string, number> = {};
for (const [name, sql] of Object.entries(queries)) {
  const used = Object.entries(tables).filter(([table]) => new RegExp(`\\b${table}\\b`, 'i').test(sql));
  const job = { sql, tables: Object.fromEntries(used), splitSize, output: `${answers}/${name}.csv` };
  const startedAt = performance.now();
  await run(job, { work, cache: false });
  seconds[name] = (performance.now() - startedAt) / 1000;
}
console.log(JSON.stringify(seconds));
