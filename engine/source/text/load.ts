import { isUtf8 } from 'node:buffer';
import { pMapIterable } from 'p-map';
import { FanjoinError } from '../../errors.ts';
import type { Store } from '../../store/store.ts';
import { KB, MB } from '../../units.ts';
import type { Format, Loaded, Sample, SourceContext } from '../format.ts';
import { countGroups } from '../relation.ts';
import { type Findings, noteFields } from '../report.ts';
import { COMPRESSION_RATIO, inPlacePaths, isWhole, type Piece, type Scan, type Settings } from '../scan.ts';
import { castSql, plainCastSql, plainSql } from '../values/sql.ts';
import { LF } from './byte-stream.ts';
import { BOM, HEAD_BYTES, UNDECODABLE } from './decode.ts';
import { openText, Split } from './split.ts';
import { Spool } from './spool.ts';
import type { TextFormat } from './text-format.ts';
import { Tidier } from './tidy.ts';

const FETCHES = 16;
const PREFETCH_BYTES = 4 * MB;
/** Each way of reading costs DuckDB a reader of its own, so a scan with more is rewritten into one. */
const MAX_READERS = 32;
const SAMPLE_ROWS = 1000;

/** Everything that text formats share: splits, decoding, types, and the choice between the two ways to read. */
export function textFormat(format: TextFormat): Format {
  return {
    sample: (piece, settings, { store }, isFirst) => sample(format, piece, settings, store, isFirst),
    load: async (scan, context, findings, carefully) =>
      (carefully ? undefined : await loadDirect(format, scan, context, findings)) ??
      (await loadTidy(format, scan, context, findings)),
  };
}

async function sample(
  format: TextFormat,
  piece: Piece,
  given: Settings,
  store: Store,
  isFirst: boolean,
): Promise<Sample> {
  const { stream, head, splittable } = await openText({ ...piece, end: 0 }, format, given, store);
  await stream.close();
  const settings = (isFirst && format.sniff?.(head, given)) || given;
  const layout = format.layout(head, settings, piece.path);
  const doubt = isFirst && layout.doubt?.();
  if (doubt) throw new FanjoinError('data', `${piece.path}: ${doubt.reason}.\n${doubt.hint}`);
  const text = head.split('\n').slice(layout.skipLines).join('\n');
  const rows = [];
  let length = 0;
  for (const record of layout.records(text, false)) {
    const isBad = record.fault || layout.footer?.(record) || text.slice(record.start, record.end).includes(UNDECODABLE);
    if (record.cells && !isBad) rows.push(record.cells);
    length = record.end;
    if (rows.length === SAMPLE_ROWS) break;
  }
  const isAll = head.length < HEAD_BYTES / 4;
  const textBytes = isAll ? head.trim().length : piece.bytes * (splittable ? 1 : COMPRESSION_RATIO);
  const source = { ...layout.spelling, path: piece.path };
  return {
    settings,
    fields: layout.fields,
    rows,
    source,
    splittable,
    textBytes,
    estimatedRows: (textBytes * rows.length) / (length || 1),
  };
}

/** The scan's splits in order, the small ones fetched ahead. */
async function* splitsOf(format: TextFormat, scan: Scan, store: Store, findings: Findings): AsyncGenerator<Split> {
  const open = async (piece: Piece): Promise<Split> => {
    const file = await openText(piece, format, scan.settings, store);
    try {
      if (piece.bytes <= PREFETCH_BYTES && isWhole(piece)) await file.stream.peek(PREFETCH_BYTES + 1);
      return new Split(piece, file, format.layout(file.head, scan.settings, piece.path), store);
    } catch (error) {
      await file.stream.close();
      throw error;
    }
  };
  const prefetch = async (piece: Piece): Promise<Split | Piece> =>
    piece.bytes <= PREFETCH_BYTES ? open(piece) : piece;
  for await (const next of pMapIterable(scan.pieces, prefetch, { concurrency: FETCHES })) {
    const split = next instanceof Split ? next : await open(next);
    try {
      yield split;
    } finally {
      await split.close();
    }
    noteFields(findings, split.piece.path, split.layout.fields);
    if (!isWhole(split.piece)) findings.boundary = split.boundary;
  }
}

/** Hands the bytes to DuckDB as they are, unless a quick look at them finds something that it would misread. */
async function loadDirect(
  format: TextFormat,
  scan: Scan,
  context: SourceContext,
  findings: Findings,
): Promise<Loaded | undefined> {
  if (scan.columns.some(({ rule }) => rule.careful)) return undefined;
  const spool = new Spool(context.session);
  const inPlace = new Set(inPlacePaths(scan));
  let loaded: Loaded | undefined;
  let rows = 0;
  let spelling = {};
  try {
    for await (const split of splitsOf(format, scan, context.store, findings)) {
      const { piece, file, layout } = split;
      const isInPlace =
        inPlace.has(piece.path) && file.splittable && file.encoding === 'utf-8' && layout.skipLines <= 1;
      const reader = layout.direct?.(scan, isInPlace ? layout.skipLines : 0);
      if (!reader) return undefined;
      if (isInPlace) spool.add({ file: piece.path, reader, constants: piece.constants ?? [] });
      else spool.begin(reader, piece.constants ?? []);
      let lastLine = '';
      for await (const block of split.blocks()) {
        const { irregular = 0, breaks = 0, quoted = false } = split.quotes ?? {};
        if (irregular > 0 || !isUtf8(block) || block.includes(BOM) || reader.distrusts?.(block, breaks))
          return undefined;
        if (!isInPlace) spool.write(block);
        if (
          !quoted &&
          !(await spool.compactIfShort().then(
            () => true,
            () => false,
          ))
        )
          return undefined;
        lastLine = lastLineOf(block) || lastLine;
      }
      const [last] = layout.footer ? layout.records(`${lastLine}\n`, true) : [];
      if (split.quotes?.quoted && split.linesGiven > 0) return undefined;
      if (last && layout.footer?.(last) && (await split.isAtEnd())) return undefined;
      rows += split.linesGiven - (split.quotes?.breaks ?? 0);
      spelling = layout.spelling;
    }
    if (countGroups(spool.parts) > MAX_READERS) return undefined;
    const checks = scan.columns.flatMap(({ rule }, index) => {
      const plain = plainSql(rule, `c${index}`, spelling);
      return plain === undefined ? [] : `(c${index} IS NULL OR ${plain})`;
    });
    findings.rows = rows;
    loaded = {
      parts: spool.parts,
      values: scan.columns.map(({ rule }, index) => plainCastSql(rule, `c${index}`, spelling)),
      check: [`c${scan.columns.length} IS NOT TRUE`, ...checks].join(' AND '),
      discard: () => spool.discard(),
    };
    return loaded;
  } finally {
    if (loaded) spool.close();
    else spool.discard();
  }
}

function lastLineOf(block: Buffer): string {
  const tail = block
    .subarray(Math.max(0, block.lastIndexOf(LF, Math.max(0, block.length - 4 * KB))))
    .toString()
    .trimEnd();
  return tail.slice(tail.lastIndexOf('\n') + 1);
}

async function loadTidy(format: TextFormat, scan: Scan, context: SourceContext, findings: Findings): Promise<Loaded> {
  const spool = new Spool(context.session);
  const tidier = new Tidier(scan, findings, spool, context.session);
  let spelling = {};
  try {
    for await (const split of splitsOf(format, scan, context.store, findings)) {
      if (tidier.hasFailed) break;
      await tidier.tidy(split);
      spelling = split.layout.spelling;
    }
  } finally {
    spool.close();
  }
  if (tidier.hasFailed) findings.usable = false;
  return {
    parts: spool.parts,
    values: scan.columns.map(({ rule }, index) => castSql(rule, `c${index}`, spelling)),
    discard: () => spool.discard(),
  };
}
