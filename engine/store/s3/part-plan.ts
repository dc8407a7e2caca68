import type { ObjectInfo } from '../../model/object.ts';
import { MB, sum } from '../../units.ts';
import { isS3 } from '../paths.ts';
import type { ByteRange } from '../store.ts';

/** S3's least for any part but the last. */
const SMALLEST_PART = 5 * MB;
const UPLOAD_PART = 8 * MB;
const COPY_PART = 256 * MB;
/** S3 allows 10,000. */
const MOST_PARTS = 9900;

export type SizedSegment = ObjectInfo | Uint8Array;

export interface Slice extends ByteRange {
  readonly source: SizedSegment;
}

/** One part of an upload: a slice that S3 copies by itself, or slices to gather in memory and send. */
export type PlannedPart = { readonly copy: Slice & { readonly source: ObjectInfo } } | { readonly gather: Slice[] };

export function sizeOf(source: SizedSegment): number {
  return source instanceof Uint8Array ? source.length : source.bytes;
}

/** Divides sources that are to be joined end to end, so that few of the bytes already in S3 have to leave it. */
export function planParts(sources: readonly SizedSegment[], mayCopy = true): PlannedPart[] {
  const least = Math.max(SMALLEST_PART, Math.ceil(sum(sources, sizeOf) / MOST_PARTS));
  const parts: PlannedPart[] = [];
  let gather: Slice[] = [];
  let gathered = 0;
  const flush = (): void => {
    if (gathered > 0) parts.push({ gather });
    gather = [];
    gathered = 0;
  };
  for (const source of sources) {
    const size = sizeOf(source);
    const inS3 = mayCopy && !(source instanceof Uint8Array) && isS3(source.path);
    for (let start = 0, end = 0; start < size; start = end) {
      if (inS3 && gathered === 0 && size - start >= least) {
        const step = Math.max(COPY_PART, least);
        end = size - start < step + least ? size : start + step;
        parts.push({ copy: { source, start, end } });
        continue;
      }
      const target = inS3 ? least : Math.max(UPLOAD_PART, least);
      end = Math.min(size, start + Math.max(0, target - gathered));
      if (end > start) gather.push({ source, start, end });
      gathered += end - start;
      if (gathered >= target) flush();
    }
  }
  flush();
  return parts;
}
