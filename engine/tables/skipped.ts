import type { TableReceipt } from '../model/receipt.ts';
import type { Reading, Skipped } from '../model/scan-report.ts';
import { sum } from '../units.ts';

const NONE: Skipped = { lines: 0, emptyRows: 0 };

/**
 * What a table's final readings passed over, for the receipt. Several stages may have read a file, each in ranges of its
 * own, so one chain of ranges from the file's start is followed and the others are left out.
 */
export function skippedIn(readings: readonly Reading[]): Pick<TableReceipt, 'skippedLines' | 'emptyRows'> {
  const paths = new Set(readings.flatMap(({ report }) => report.skipped).map(({ path }) => path));
  const ranges = readings.flatMap(({ scan, report }) => {
    const byPath = new Map(report.skipped.map((skipped) => [skipped.path, skipped]));
    return scan.extents
      .filter(({ path }) => paths.has(path))
      .map((extent) => ({ extent, skipped: byPath.get(extent.path) ?? NONE }));
  });
  const before = new Map<string, Skipped>();
  const byFile = new Map<string, Skipped>();
  for (const { extent, skipped } of ranges.sort((a, b) => a.extent.end - b.extent.end)) {
    const { path, start, end } = extent;
    const earlier = start === 0 ? NONE : before.get(`${start} ${path}`);
    if (!earlier) continue;
    const total = { lines: earlier.lines + skipped.lines, emptyRows: earlier.emptyRows + skipped.emptyRows };
    before.set(`${end} ${path}`, total);
    byFile.set(path, total);
  }
  const skippedLines = sum(byFile.values(), ({ lines }) => lines);
  const emptyRows = sum(byFile.values(), (file) => file.emptyRows);
  return { ...(skippedLines > 0 && { skippedLines }), ...(emptyRows > 0 && { emptyRows }) };
}
