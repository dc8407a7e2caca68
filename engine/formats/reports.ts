import type { Evidence } from '../model/evidence.ts';
import type { ScanReport } from '../model/scan-report.ts';
import { sum } from '../units.ts';
import { mergeEvidence } from './values/evidence.ts';

/** A scan's report, from what was found in each of its extents. */
export function reportOf(parts: readonly Partial<ScanReport>[]): ScanReport {
  const evidence = new Map<string, Evidence>();
  for (const [key, more] of parts.flatMap((part) => part.evidence ?? [])) {
    const earlier = evidence.get(key);
    if (earlier) mergeEvidence(earlier, more);
    else if (Object.keys(more).length > 0) evidence.set(key, more);
  }
  const schemas = new Map<string, ScanReport['schemas'][number]>();
  for (const schema of parts.flatMap((part) => part.schemas ?? [])) {
    const text = JSON.stringify(schema.columns);
    if (schema.columns.length > 0 && !schemas.has(text)) schemas.set(text, schema);
  }
  return {
    ...Object.assign({}, ...parts),
    rows: sum(parts, ({ rows = 0 }) => rows),
    usable: parts.every(({ usable = true }) => usable),
    schemas: [...schemas.values()],
    evidence: [...evidence],
    badRows: parts.flatMap(({ badRows = [] }) => badRows),
    skipped: parts.flatMap(({ skipped = [] }) => skipped),
  };
}
