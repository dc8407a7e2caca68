import { COMPRESSION_RATIO, type Extent, type Scan } from '../../model/scan.ts';
import type { Fault } from '../../model/scan-report.ts';
import { formatCount, GB } from '../../units.ts';
import { AmbiguousHeader, type Format, type Loaded, type ReadContext, type Sample } from '../format.ts';
import { reportOf } from '../reports.ts';
import { loadCarefully } from './careful.ts';
import { countLines } from './count.ts';
import { HEAD_BYTES, isUndecodable } from './decode.ts';
import { loadDirect } from './direct.ts';
import { undecodable } from './faults.ts';
import { fetchBytes, type OpenFile, type Opening, openTexts } from './open.ts';
import type { TextFormat } from './text-format.ts';

const SAMPLE_ROWS = 1000;
/** Normalizing is slow and takes one thread, so a large file that needs it is work for many tasks. */
const DECLINED: Loaded = { report: reportOf([{ usable: false, declined: true }]), parts: [], values: [] };

/** Everything that text formats share: splits, decoding, types, and the choice between the two ways to read. */
export function textFormat(format: TextFormat): Format {
  return {
    sample: (extent, settings, { store }, isFirst) => sample({ extent, format, settings, store }, isFirst),
    load: async (scan, context, carefully) =>
      (carefully ? undefined : await loadDirect(format, scan, context)) ??
      (scan.uncut ? DECLINED : await loadCarefully(format, scan, context)),
    placeOfRow: (scan, row, context) => placeOfRow(format, scan, row, context),
  };
}

async function sample(opening: Opening, isFirst: boolean): Promise<Sample> {
  const { extent, format, settings: given, store } = opening;
  const top = { ...extent, end: 0 };
  const texts = openTexts(await fetchBytes(top, store), { ...opening, extent: top });
  const { head, splittable }: OpenFile = (await texts.next()).value;
  await texts.return(undefined);
  const settings = (isFirst && format.sniff?.(head, given, extent.path)) || given;
  const layout = format.layout(head, settings, extent.path);
  const ambiguity = isFirst && layout.ambiguity?.();
  if (ambiguity) throw new AmbiguousHeader('data', `${extent.path}: ${ambiguity.reason}.\n${ambiguity.hint}`);
  const text = head.split('\n').slice(layout.skipLines).join('\n');
  const rows = [];
  const faults: Fault[] = [];
  let length = 0;
  for (const record of layout.records(text, false)) {
    const isText = !isUndecodable(text.slice(record.start, record.end));
    const fault = isText ? (record.fault ?? layout.footer?.(record)) : undecodable(settings);
    if (fault) faults.push(fault);
    else if (record.cells) rows.push(record.cells);
    length = record.end;
    if (rows.length === SAMPLE_ROWS) break;
  }
  const isAll = head.length < HEAD_BYTES / 4;
  const textBytes = isAll ? head.trim().length : extent.bytes * (splittable ? 1 : COMPRESSION_RATIO);
  const spelling = { ...layout.spelling, path: extent.path };
  return {
    settings,
    columns: layout.columns,
    rows,
    faults,
    spelling,
    splittable,
    textBytes,
    estimatedRows: (textBytes * rows.length) / (length || 1),
  };
}

async function placeOfRow(format: TextFormat, scan: Scan, row: number, context: ReadContext): Promise<string> {
  let place: { extent: Extent; line: number } | undefined;
  const loaded = await loadCarefully(format, scan, context, (extent, line) => {
    if (row-- === 0) place = { extent, line };
  });
  loaded.discard?.();
  if (!place) return scan.extents[0]?.path ?? '';
  const { path, version, start } = place.extent;
  if (start === 0) return `${path}, line ${formatCount(place.line)}`;
  if (start > GB) return `${path}, line ${formatCount(place.line)} after byte ${formatCount(start)}`;
  // The range's lines start after the first line feed from the byte before it.
  let line = place.line + 1;
  for await (const chunk of context.store.read(path, { range: { start: 0, end: start - 1 }, version })) {
    line += countLines(chunk).lines;
  }
  return `${path}, line ${formatCount(line)}`;
}
