import { rmSync } from 'node:fs';
import pMap from 'p-map';
import { known } from '../../errors.ts';
import type { Pinned } from '../../model/object.ts';
import type { Extent, Scan, Settings } from '../../model/scan.ts';
import type { BadRow, ScanReport } from '../../model/scan-report.ts';
import { formatCount, sum } from '../../units.ts';
import { aOrAn, show } from '../../wording.ts';
import type { Format, Loaded, ReadContext, Sample } from '../format.ts';
import { type LocalFile, partsSql } from '../local-files.ts';
import { reportOf } from '../reports.ts';
import { finerType } from '../values/convert.ts';
import { parseType } from '../values/rule.ts';
import { unifyTypes } from '../values/unify.ts';
import { readBlocks } from './blocks.ts';
import { DeletedRows } from './deletes.ts';
import { type Match, matchColumns } from './matches.ts';
import { ParquetFile } from './parquet-file.ts';
import { fetchRowGroups, withoutStatistics } from './row-groups.ts';
import { statisticsOf } from './statistics.ts';

type LoadedExtent = Pick<Loaded, 'parts' | 'report'>;

const EXTENTS_AT_ONCE = 8;
/** Statistics leave out NaN, which DuckDB would otherwise take to be absent when it skips row groups. */
const OPTIONS = 'can_have_nan = true';

/** A split owns the row groups that start in it, and fetches only the column chunks that it needs. */
export const parquet: Format = {
  sample: async (extent, settings, context) => known((await sampleAll([extent], settings, context))[0]),
  sampleAll,

  async load(scan, context) {
    const deleted = new DeletedRows(context);
    const files = await ParquetFile.openAll(scan.extents, context);
    const load = (extent: Extent, index: number): Promise<LoadedExtent> =>
      loadExtent(known(files[index]), extent, scan, deleted);
    const loads = await pMap(scan.extents, load, { concurrency: EXTENTS_AT_ONCE });
    const report = reportOf(loads.map((load) => load.report));
    return {
      report: { ...report, usable: report.usable && report.badRows.length <= (scan.settings.maxBadRows ?? 0) },
      parts: loads.flatMap(({ parts }) => parts),
      values: scan.columns.map((_, index) => `c${index}`),
    };
  },

  blocks: readBlocks,

  async placeOfRow(scan, row, context) {
    for (const extent of scan.extents) {
      const file = await ParquetFile.open(extent, context);
      const { parts, report } = await loadExtent(file, extent, scan, new DeletedRows(context));
      row -= report.rows;
      if (row >= 0) continue;
      const numbers = parts.map((part) => ({ ...part, reader: { ...part.reader, cells: ['file_row_number'] } }));
      const [found] = await context.session.all(
        `FROM (${partsSql(numbers)}) ORDER BY c0 LIMIT 1 OFFSET ${row + report.rows}`,
      );
      return `${extent.path}, row ${formatCount(Number(found?.c0) + 1)}`;
    }
    return scan.extents[0]?.path ?? '';
  },
};

async function sampleAll(objects: readonly Pinned[], settings: Settings, context: ReadContext): Promise<Sample[]> {
  const files = await ParquetFile.openAll(objects, context);
  const statistics = await statisticsOf(files);
  return files.map((file, position) => {
    const { path } = known(objects[position]);
    const { columns, groups, textBytes } = file.footer;
    if (file.file !== path) rmSync(file.file);
    const sizes = { textBytes, estimatedRows: sum(groups, ({ rows }) => rows) };
    return {
      statistics: statistics[position],
      settings,
      columns,
      rows: [],
      spelling: { path },
      splittable: true,
      ...sizes,
    };
  });
}

async function loadExtent(file: ParquetFile, extent: Extent, scan: Scan, deleted: DeletedRows): Promise<LoadedExtent> {
  const { path } = extent;
  const matching = matchColumns(file.footer, extent, scan);
  const { columns, matches, mapping } = matching;
  const reports: Partial<ScanReport>[] = mapping ? [] : [{ schemas: [{ path, columns }] }];
  const parts: LocalFile[] = [];
  if (!mapping && matches.some(({ rule, stored }) => !rule.declared && unifyTypes(rule.type, stored) !== rule.type)) {
    return { parts, report: reportOf([...reports, { usable: false }]) };
  }

  const { runs, isAll, misleading } = await fetchRowGroups(file, extent, scan, matching);
  const aliases = columns.map((_, index) => `f${index}`);
  const cells = matches.map(({ key, cell, stored, rule }) => {
    const value = misleading.has(key) ? withoutStatistics(cell) : cell;
    // A filter may be applied to a misfit before its row is left out.
    return stored === rule.type ? value : `TRY_CAST(${value} AS ${rule.type})`;
  });
  for (const { start, end } of runs) {
    const where = isAll ? 'true' : `file_row_number >= ${start} AND file_row_number < ${end}`;
    // With its schema, since DuckDB casts the files of one call to the first one's types.
    const reader = { call: 'read_parquet', options: OPTIONS, aliases, cells, where, schema: columns };
    const part = { file: file.file, reader, constants: extent.constants ?? [] };
    if (mapping && extent.overlay?.deletes?.length) {
      const { table, count } = await deleted.within({ start, end }, extent.overlay.deletes, { file, mapping });
      if (count > 0) reader.where += ` AND file_row_number NOT IN (FROM ${table})`;
      reports.push({ rows: -count });
    }
    const bad = await findMisfits(file, part, matches, scan);
    reports.push({ rows: end - start - bad.length, badRows: bad.map((row) => ({ ...row, path })) });
    if (bad.length > 0) reader.where += ` AND file_row_number + 1 NOT IN (${bad.map(({ line }) => line).join(', ')})`;
    parts.push(part);
  }
  return { parts, report: reportOf(reports) };
}

/** The rows with a value that its column's type would change, up to one more than may be set aside. */
async function findMisfits(
  file: ParquetFile,
  part: LocalFile,
  matches: readonly Match[],
  { settings }: Scan,
): Promise<Omit<BadRow, 'path'>[]> {
  const cases = matches.flatMap(({ rule, cell, stored }, index) => {
    if (stored === rule.type || stored === '"NULL"' || rule.kind === 'text') return [];
    const cast = `TRY_CAST(${cell} AS ${rule.type})`;
    const isSame =
      parseType(stored).kind === 'text'
        ? `${cast} = TRY_CAST(${cell} AS ${finerType(rule.type)})`
        : `TRY_CAST(${cast} AS ${stored}) = ${cell}`;
    return `WHEN ${cell} IS NOT NULL AND (${isSame}) IS NOT TRUE THEN {match: ${index}, value: ${cell}::VARCHAR}`;
  });
  if (cases.length === 0) return [];
  const cells = ['file_row_number::DOUBLE + 1', `CASE ${cases.join(' ')} END`];
  const rows = await file.query<{ c0: number; c1: { match: number; value: string } }>(
    () => `FROM (${partsSql([{ ...part, reader: { ...part.reader, cells } }])}) WHERE c1 IS NOT NULL
      ORDER BY c0 LIMIT ${(settings.maxBadRows ?? 0) + 1}`,
  );
  return rows.map(({ c0: line, c1: { match, value } }) => {
    const { name, rule } = matches[match] as Match;
    const hint = `Nothing is rounded or dropped to make it fit: set tables.${settings.table}.types to a type that holds every value.`;
    return { line, column: name, value, reason: `${show(value)} is not ${aOrAn(rule.type)}`, hint };
  });
}
