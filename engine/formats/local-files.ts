import { literal, literalList } from '../duckdb/sql-text.ts';

/** A call of one of DuckDB's readers, and what to select from it. Files whose readers are equal share a call. */
export interface Reader {
  readonly call: string;
  readonly options: string;
  /** New names for the file's columns, so that none hides one of DuckDB's own, such as `file_index`. */
  readonly aliases?: readonly string[];
  readonly cells: readonly string[];
  readonly where?: string;
}

/** A local file that holds some of a scan's rows. */
export interface LocalFile {
  readonly file: string;
  readonly reader: Reader;
  readonly constants: readonly (string | null)[];
}

function groupsOf(parts: readonly LocalFile[]): LocalFile[][] {
  const groups: LocalFile[][] = [];
  let previous = '';
  for (const part of parts) {
    const key = JSON.stringify(part.reader);
    if (key === previous) groups.at(-1)?.push(part);
    else groups.push([part]);
    previous = key;
  }
  return groups;
}

export function countGroups(parts: readonly LocalFile[]): number {
  return groupsOf(parts).length;
}

/** The parts' rows in order: their cells and then their constants, named `c0`, `c1` and so on. */
export function partsSql(parts: readonly LocalFile[]): string {
  return unionSql(
    groupsOf(parts).map((group) => {
      const { reader, constants } = group[0] as LocalFile;
      const lookups = constants.map((_, index) => {
        const values = group
          .map((part) => part.constants[index] ?? null)
          .map((value) => (value === null ? 'NULL' : literal(value)));
        return new Set(values).size === 1
          ? `${values[0]}::VARCHAR`
          : `([${values.join(', ')}]::VARCHAR[])[file_index::BIGINT + 1]`;
      });
      const cells = [...reader.cells, ...lookups].map((cell, index) => `${cell} AS c${index}`);
      const options = [literalList(group.map((part) => part.file)), 'hive_partitioning = false', reader.options].filter(
        Boolean,
      );
      const aliases = reader.aliases?.length ? ` AS file(${reader.aliases.join(', ')})` : '';
      return `SELECT ${cells.join(', ') || 'NULL AS c0'} FROM ${reader.call}(${options.join(', ')})${aliases} WHERE ${reader.where || 'true'}`;
    }),
  );
}

/** Balanced, since DuckDB limits how deep a query may nest. */
function unionSql(selects: readonly string[]): string {
  if (selects.length <= 1) return selects.join('');
  const half = selects.length >> 1;
  return `(${unionSql(selects.slice(0, half))}) UNION ALL (${unionSql(selects.slice(half))})`;
}
