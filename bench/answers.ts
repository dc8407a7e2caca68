import type { DuckDBConnection } from '@duckdb/node-api';
import { literal } from '../engine/duckdb/sql-text.ts';

/** How DuckDB reads an answer. */
export function answerAt(path: string): string {
  return path.endsWith('.csv')
    ? `read_csv(${literal(path)}, header = true, all_varchar = true, delim = ',', quote = '"', escape = '"')`
    : `read_parquet(${literal(path)})`;
}

/** The same for the same rows in any order. Fractions count to 9 digits, since a floating-point sum depends on order. */
export async function checksumOf(rows: string, duckdb: DuckDBConnection): Promise<string> {
  const value = `CASE WHEN regexp_full_match(COLUMNS(*)::VARCHAR, '-?\\d+\\.\\d{5,}') THEN printf('%.8e', COLUMNS(*)::VARCHAR::DOUBLE) ELSE COLUMNS(*)::VARCHAR END`;
  const sql = `SELECT count(*), sum(hash(*COLUMNS(*))) FROM (SELECT ${value} FROM ${rows})`;
  return String((await duckdb.runAndReadAll(sql)).getRowsJS());
}

/** For engines that round a quotient of decimals: their fractions need be right only to the last digit that they give. */
export async function agreeToTheirDigits(expected: string, actual: string, duckdb: DuckDBConnection): Promise<boolean> {
  const sorted = async (rows: string): Promise<(string | null)[][]> => {
    const sql = `FROM ${rows} ORDER BY coalesce(printf('%030.2f', try_cast(COLUMNS(*) AS DOUBLE)), COLUMNS(*))`;
    return (await duckdb.runAndReadAll(sql)).getRowsJS() as (string | null)[][];
  };
  const [wanted, found] = [(await sorted(expected)).flat(), (await sorted(actual)).flat()];
  return wanted.length === found.length && found.every((cell, position) => isClose(cell, wanted[position] ?? null));
}

function isClose(cell: string | null, wanted: string | null): boolean {
  const [, fraction] = /^-?\d+\.(\d+)$/.exec(cell ?? '') ?? [];
  if (fraction === undefined || wanted === null) return cell === wanted;
  const allowed = Math.max(0.51 * 10 ** -fraction.length, 1e-9 * Math.abs(Number(wanted)));
  return Math.abs(Number(cell) - Number(wanted)) <= allowed;
}
