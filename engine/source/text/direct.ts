import { isAscii, isUtf8 } from 'node:buffer';
import { FanjoinError } from '../../errors.ts';
import type { Store } from '../../store/store.ts';
import { KB } from '../../units.ts';
import type { Loaded, SourceContext } from '../format.ts';
import { countGroups } from '../relation.ts';
import { type Findings, noFindings } from '../report.ts';
import { type Extent, inPlacePaths, type Scan } from '../scan.ts';
import { plainCastSql, plainSql } from '../values/plain.ts';
import { LF } from './byte-stream.ts';
import { BOM } from './decode.ts';
import { type Split, splitsOf } from './split.ts';
import { Spool } from './spool.ts';
import type { DirectReader, TextFormat } from './text-format.ts';

/** Each way of reading costs DuckDB a reader of its own, so a scan with more is rewritten into one. */
const MAX_READERS = 32;

/** Hands the bytes to DuckDB as they are, unless a quick look at them finds something that it would misread. */
export async function loadDirect(
  format: TextFormat,
  scan: Scan,
  context: SourceContext,
  findings: Findings,
): Promise<Loaded | undefined> {
  if (scan.columns.some(({ rule }) => rule.careful)) return undefined;
  using spool = new Spool(context.session);
  const readable = new Set(inPlacePaths(scan));
  const inPlace: Extent[] = [];
  let [rows, unseenRows, spelling] = [0, 0, {}];
  for await (const split of splitsOf(format, scan, context.store, findings)) {
    const { extent, file, layout } = split;
    const isInPlace =
      readable.has(extent.path) && file.splittable && file.encoding === 'utf-8' && layout.skipLines <= 1;
    const reader = layout.direct?.(scan, isInPlace ? layout.skipLines : 0);
    if (!reader) return undefined;
    spelling = layout.spelling;
    if (isInPlace) {
      spool.add({ file: extent.path, reader, constants: extent.constants ?? [] });
      inPlace.push(extent);
      unseenRows += Math.round((extent.bytes * file.head.split('\n').length) / file.head.length);
    } else {
      spool.begin(reader, extent.constants ?? []);
      if (!(await looksClean(split, reader, spool))) return undefined;
      rows += rowsOf(split);
    }
  }
  if (countGroups(spool.parts) > MAX_READERS) return undefined;
  const checks = scan.columns.flatMap(({ rule }, index) => {
    const plain = plainSql(rule, `c${index}`, `v${index}`, spelling);
    return plain === undefined ? [] : `(c${index} IS NULL OR ${plain})`;
  });
  findings.rows = rows;
  const confirmed = lookInPlace(format, { ...scan, extents: inPlace }, context.store, findings);
  // It is awaited only if the query gets that far.
  confirmed.catch(() => {});
  return {
    confirmed,
    estimatedRows: rows + unseenRows,
    ...spool.finish(),
    values: scan.columns.map(({ rule }, index) => plainCastSql(rule, `c${index}`, spelling)),
    check: [`c${scan.columns.length} IS NOT TRUE`, ...checks].join(' AND '),
  };
}

/** Files that DuckDB reads in place are looked at while it does so. */
async function lookInPlace(format: TextFormat, scan: Scan, store: Store, findings: Findings): Promise<boolean> {
  try {
    for await (const split of splitsOf(format, scan, store, noFindings())) {
      const reader = split.layout.direct?.(scan, 0);
      if (!reader || !(await looksClean(split, reader))) return false;
      findings.rows += rowsOf(split);
    }
    return true;
  } catch (error) {
    if (error instanceof FanjoinError && error.kind === 'data') return false;
    throw error;
  }
}

/** At most: DuckDB passes over blank lines. */
function rowsOf({ linesGiven, quotes }: Split): number {
  return linesGiven - (quotes?.breaks ?? 0);
}

/** Looks for what DuckDB would misread without failing, copying the split to the spool on the way. */
async function looksClean(split: Split, reader: DirectReader, spool?: Spool): Promise<boolean> {
  const { layout } = split;
  let lastLine = '';
  for await (const block of split.blocks()) {
    const isText = isAscii(block) || (isUtf8(block) && !block.includes(BOM));
    if (!isText || reader.distrusts?.(block, split.quotes)) return false;
    spool?.write(block);
    lastLine = lastLineOf(block) || lastLine;
    try {
      if (!split.quotes?.quoted) await spool?.compactIfShort();
    } catch {
      return false;
    }
  }
  if (split.quotes?.quoted && split.linesGiven > 0) return false;
  const [last] = layout.footer ? layout.records(`${lastLine}\n`, true) : [];
  return !(last && layout.footer?.(last) && (await split.isAtEnd()));
}

/** The last line that is not blank. */
function lastLineOf(block: Buffer): string {
  const start = block.lastIndexOf(LF, Math.max(0, block.length - KB)) + 1;
  const tail = block.toString('utf8', start).replace(/(?<=\n|^)\s*$/, '');
  return tail.slice(tail.lastIndexOf('\n', tail.length - 2) + 1, -1);
}
