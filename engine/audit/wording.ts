import type { JoinReceipt, KeyExample, NearMiss } from '../model/receipt.ts';
import { formatCount, plural } from '../units.ts';

const CHANGES: Record<NearMiss, string> = {
  trimmed: 'if trimmed',
  ignoringCase: 'ignoring case',
  ignoringLeadingZeros: 'ignoring leading zeros',
};

/** Quoted, so that a stray space shows. */
export function formatKey({ key }: KeyExample): string {
  const parts = key.map((part) => JSON.stringify(part)).join(', ');
  return key.length > 1 ? `(${parts})` : parts;
}

export function formatExamples(examples: readonly KeyExample[]): string {
  return examples.map((example) => `${formatKey(example)} (${plural(example.rows, 'row')})`).join(', ');
}

export function formatShare(part: number, whole: number): string {
  const percent = whole === 0 ? 0 : (100 * part) / whole;
  // Rounding must not turn "nearly all" into "all".
  return `${percent > 99 ? Math.floor(percent * 100) / 100 : Number(percent.toPrecision(3))}%`;
}

export function nearMissNotes({ nearMisses }: JoinReceipt): string[] {
  return Object.entries(nearMisses ?? {}).flatMap(([change, keys]) =>
    keys > 0 ? `${plural(keys, 'unmatched key')} would match ${CHANGES[change as NearMiss]}.` : [],
  );
}

/** What an audit found, for the terminal. */
export function auditSummary(alias: string, join: JoinReceipt): string[] {
  const { leftRows, unmatched, nullKeys, duplicateKeys, rowsOut, examples } = join;
  const counts = [
    plural(leftRows, 'left row'),
    `${formatCount(unmatched)} unmatched (${formatShare(unmatched, leftRows)})`,
    plural(nullKeys, 'NULL key'),
    plural(duplicateKeys, 'duplicate key'),
    `${plural(rowsOut, 'row')} out`,
  ];
  const notes = [
    ...(examples.unmatched.length > 0 ? [`Unmatched: ${formatExamples(examples.unmatched)}`] : []),
    ...(examples.duplicated.length > 0 ? [`Duplicated in ${alias}: ${formatExamples(examples.duplicated)}`] : []),
    ...nearMissNotes(join),
  ];
  return [`Join with ${alias}: ${counts.join(', ')}`, ...notes.map((note) => `  ${note}`)];
}
