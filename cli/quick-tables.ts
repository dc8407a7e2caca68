// Two ways for a command to name a table with no job file: a path in FROM, and standard input.
import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { scratchRoot } from '../engine/duckdb/scratch.ts';
import { openSession } from '../engine/duckdb/session.ts';
import { identifier } from '../engine/duckdb/sql-text.ts';
import { FanjoinError } from '../engine/errors.ts';
import { unusedName } from '../engine/formats/column-names.ts';
import { parseSelect } from '../engine/plan/syntax/check.ts';
import { splice, withoutPivotValues } from '../engine/plan/syntax/pivot.ts';
import { tablesRead } from '../engine/plan/syntax/tables.ts';

export const STANDARD_INPUT = '-';

const QUOTED = /^(?:'(?:[^']|'')*'|"(?:[^"]|"")*")/;

export interface NamedPaths {
  readonly sql: string;
  /** By the names that the SQL now has for them. */
  readonly paths: ReadonlyMap<string, string>;
}

/** Makes each path in a FROM a table, which is named after its file as in DuckDB, so that `--set` can reach it. */
export async function namePaths(given: string): Promise<NamedPaths> {
  using session = await openSession();
  const { tree, sql, pivotsOnData } = await parseSelect(given, session);
  const names = new Map<string, string>();
  const edits = new Map<number, { start: number; length: number; text: string }>();
  for (const { table_name: path, query_location: start } of tablesRead(tree)) {
    if (typeof start !== 'number') continue;
    const [quoted] = QUOTED.exec(Buffer.from(sql).subarray(start).toString()) ?? [];
    if (!quoted || (quoted.startsWith('"') && !/[./]/.test(path))) continue;
    const isTaken = (name: string): boolean =>
      [...names.values()].some((other) => other.toLowerCase() === name.toLowerCase());
    const name = names.get(path) ?? unusedName(stemOf(path), isTaken);
    names.set(path, name);
    // With its schema, so that a CTE of the same name does not stand in for it.
    edits.set(start, { start, length: Buffer.byteLength(quoted), text: ` main.${identifier(name)}` });
  }
  const edited = splice(sql, [...edits.values()]);
  const paths = new Map([...names].map(([path, name]) => [name, path]));
  return { sql: pivotsOnData ? withoutPivotValues(edited) : edited, paths };
}

function stemOf(path: string): string {
  if (path === STANDARD_INPUT) return 'stdin';
  const stems = path.split('/').map((part) => part.split('.')[0] ?? '');
  return stems.findLast((stem) => /^[^*?[\]{}=:]+$/.test(stem)) ?? 'data';
}

/** Copies standard input to a file that goes when the command ends, since a table may be read more than once. */
export async function spoolStandardInput(): Promise<string> {
  const file = createWriteStream(join(scratchRoot(), 'standard-input'));
  await pipeline(process.stdin, file);
  if (file.bytesWritten === 0) throw new FanjoinError('data', 'A table is standard input, which is empty.');
  return String(file.path);
}
