import { isUtf8 } from 'node:buffer';
import { KB } from '../../units.ts';
import type { Loaded, SourceContext } from '../format.ts';
import { countGroups } from '../relation.ts';
import type { Findings } from '../report.ts';
import { inPlacePaths, type Scan } from '../scan.ts';
import { plainCastSql, plainSql } from '../values/plain.ts';
import { LF } from './byte-stream.ts';
import { BOM } from './decode.ts';
import { type Split, splitsOf } from './split.ts';
import { Spool } from './spool.ts';
import type { TextFormat } from './text-format.ts';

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
  const inPlace = new Set(inPlacePaths(scan));
  let [rows, spelling] = [0, {}];
  for await (const split of splitsOf(format, scan, context.store, findings)) {
    if (!(await passOn(split, scan, spool, inPlace.has(split.piece.path)))) return undefined;
    rows += split.linesGiven - (split.quotes?.breaks ?? 0);
    spelling = split.layout.spelling;
  }
  if (countGroups(spool.parts) > MAX_READERS) return undefined;
  const checks = scan.columns.flatMap(({ rule }, index) => {
    const plain = plainSql(rule, `c${index}`, spelling);
    return plain === undefined ? [] : `(c${index} IS NULL OR ${plain})`;
  });
  findings.rows = rows;
  return {
    ...spool.finish(),
    values: scan.columns.map(({ rule }, index) => plainCastSql(rule, `c${index}`, spelling)),
    check: [`c${scan.columns.length} IS NOT TRUE`, ...checks].join(' AND '),
  };
}

/** Adds a split to the spool, or says that it needs tidying. */
async function passOn(split: Split, scan: Scan, spool: Spool, isReadable: boolean): Promise<boolean> {
  const { piece, file, layout } = split;
  const isInPlace = isReadable && file.splittable && file.encoding === 'utf-8' && layout.skipLines <= 1;
  const reader = layout.direct?.(scan, isInPlace ? layout.skipLines : 0);
  if (!reader) return false;
  if (isInPlace) spool.add({ file: piece.path, reader, constants: piece.constants ?? [] });
  else spool.begin(reader, piece.constants ?? []);
  let lastLine = '';
  for await (const block of split.blocks()) {
    if (!isUtf8(block) || block.includes(BOM) || reader.distrusts?.(block, split.quotes)) return false;
    if (!isInPlace) spool.write(block);
    lastLine = lastLineOf(block) || lastLine;
    try {
      if (!split.quotes?.quoted) await spool.compactIfShort();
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
