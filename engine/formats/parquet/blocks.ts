import { rmSync } from 'node:fs';
import { isWholeType, literalList } from '../../duckdb/sql-text.ts';
import { known } from '../../errors.ts';
import type { Scan } from '../../model/scan.ts';
import { sum } from '../../units.ts';
import type { Block, ReadContext } from '../format.ts';
import { unifyTypes } from '../values/unify.ts';
import type { Footer } from './footers.ts';
import { type Matching, matchColumns } from './matches.ts';
import { ParquetFile } from './parquet-file.ts';
import { excludedGroups } from './row-groups.ts';

interface KeyRow {
  readonly file: string;
  readonly name: string;
  readonly group: number;
  readonly least: string | null;
  readonly greatest: string | null;
  readonly nulls: number | null;
}

/** By column, then by row group. */
const recorded = new WeakMap<Footer, Map<string, KeyRow[]>>();

/** A scan's row groups, without those that its bounds exclude. */
export async function readBlocks(scan: Scan, key: string | undefined, context: ReadContext): Promise<Block[]> {
  const files = await ParquetFile.openAll(scan.extents, context);
  const matchings = scan.extents.map((extent, at) => matchColumns(known(files[at]).footer, extent, scan));
  const names = files.map(({ footer }, at) => storedName(key, known(matchings[at]), footer));
  await readKeys(files, names);
  const blocks: Block[] = [];
  for (const [position, file] of files.entries()) {
    const excluded = await excludedGroups(file, scan, known(matchings[position]).columns);
    for (const [group, { rows, chunks }] of file.footer.groups.entries()) {
      if (rows === 0 || excluded.has(group)) continue;
      const bytes = sum(chunks, ({ start, end }) => end - start);
      const row = recorded.get(file.footer)?.get(names[position] ?? '')?.[group];
      blocks.push({ file: position, start: chunks[0]?.start ?? 0, bytes, key: row && keyIn(row, rows) });
    }
    if (file.file !== scan.extents[position]?.path) rmSync(file.file);
  }
  return blocks;
}

/** What the file calls the column, if the scan takes its values as they are stored, and its statistics are to be trusted. */
function storedName(key: string | undefined, { matches, columns }: Matching, { leaves }: Footer): string | undefined {
  const match = matches.find(({ name }) => name === key);
  const column = columns.find((_, position) => match?.cell === `f${position}`);
  if (!match || !column?.type) return undefined;
  const { type } = match.rule;
  const fits =
    column.type === type || (isWholeType(type) && isWholeType(column.type) && unifyTypes(column.type, type) === type);
  const [leaf, namesake] = leaves.filter(({ path }) => path === column.name);
  return fits && !namesake && leaf?.misleads === false ? column.name : undefined;
}

/** Records each file's column of that name, in one statement for those that are not known yet. */
async function readKeys(files: readonly ParquetFile[], names: readonly (string | undefined)[]): Promise<void> {
  const wanted = new Map<string, { file: ParquetFile; name: string; groups: KeyRow[] }>();
  for (const [position, file] of files.entries()) {
    const name = names[position];
    if (name && !recorded.get(file.footer)?.has(name)) wanted.set(file.file, { file, name, groups: [] });
  }
  if (wanted.size === 0) return;
  const rows = await known(files[0]).query<KeyRow>(
    () => `SELECT file_name AS file, path_in_schema AS name, row_group_id::INTEGER AS "group", stats_min_value AS least,
        stats_max_value AS greatest, stats_null_count::DOUBLE AS nulls
      FROM parquet_metadata(${literalList([...wanted.keys()])})
      WHERE path_in_schema IN ${literalList([...new Set(names.flatMap((name) => name ?? []))])}`,
  );
  for (const row of rows) {
    const { name, groups } = known(wanted.get(row.file));
    if (row.name === name) groups[row.group] = row;
  }
  for (const { file, name, groups } of wanted.values()) {
    recorded.set(file.footer, (recorded.get(file.footer) ?? new Map()).set(name, groups));
  }
}

function keyIn({ least, greatest, nulls }: KeyRow, rows: number): Block['key'] {
  if (nulls === rows) return { hasNulls: true };
  // Text that a writer has cut inside a character comes back escaped, and so out of order.
  if (least === null || greatest === null || `${least}${greatest}`.includes('\\x')) return undefined;
  return { bounds: [least, greatest], hasNulls: nulls !== 0 };
}
