import { type Extent, isWhole, type Scan } from '../../model/scan.ts';
import type { ScanReport } from '../../model/scan-report.ts';
import type { Loaded, ReadContext } from '../format.ts';
import { countGroups } from '../local-files.ts';
import { reportOf } from '../reports.ts';
import type { Spelling } from '../values/notation.ts';
import { plainCastSql, plainSql } from '../values/plain.ts';
import { prescan, prescanInPlace } from './prescan.ts';
import { splitsOf } from './split.ts';
import { Spool } from './spool.ts';
import type { TextFormat } from './text-format.ts';

/** Each way of reading costs DuckDB a reader of its own, so a scan with more is rewritten into one. */
export const MAX_READERS = 32;

/** Hands the bytes to DuckDB as they are, unless a prescan finds something that it would misread. */
export async function loadDirect(format: TextFormat, scan: Scan, context: ReadContext): Promise<Loaded | undefined> {
  if (scan.columns.some(({ rule }) => rule.careful)) return undefined;
  using spool = new Spool(context.session);
  const inPlace: Extent[] = [];
  const reports: Partial<ScanReport>[] = [];
  let unseenRows = 0;
  let spelling = {};
  for await (const split of splitsOf(format, scan, context.store)) {
    const { extent, file, layout } = split;
    const isInPlace =
      context.session.canRead(extent.path) &&
      isWhole(extent) &&
      file.splittable &&
      file.encoding === 'utf-8' &&
      layout.skipLines <= 1;
    const reader = layout.direct?.(scan, isInPlace ? layout.skipLines : 0);
    if (!reader) return undefined;
    spelling = layout.spelling;
    if (isInPlace) {
      spool.add({ file: extent.path, reader, constants: extent.constants ?? [] });
      inPlace.push(extent);
      unseenRows += Math.round((extent.bytes * file.head.split('\n').length) / file.head.length);
    } else {
      spool.begin(reader, extent.constants ?? []);
      if (!(await prescan(split, reader, { spool }))) return undefined;
    }
    reports.push({ ...split.report(), rows: split.rows });
  }
  if (countGroups(spool.parts) > MAX_READERS) return undefined;
  const report = reportOf(reports);
  const stopper = new AbortController();
  const moreRows = prescanInPlace(format, { ...scan, extents: inPlace }, context.store, stopper.signal);
  // It is awaited only if the query gets that far.
  moreRows.catch(() => {});
  const { parts, discard } = spool.finish();
  return {
    report,
    moreRows,
    estimatedRows: report.rows + unseenRows,
    parts,
    discard: () => {
      stopper.abort();
      discard();
    },
    ...checkedValues(scan, spelling),
  };
}

/** The values of a direct reader's cells, and the condition under which they are right. */
export function checkedValues({ columns }: Scan, spelling: Spelling): { values: string[]; check: string } {
  const checks = columns.flatMap(({ rule }, index) => plainSql(rule, `c${index}`, `v${index}`, spelling) ?? []);
  return {
    values: columns.map(({ rule }, index) => plainCastSql(rule, `c${index}`, spelling)),
    check: [`c${columns.length} IS NOT TRUE`, ...checks].join(' AND '),
  };
}
