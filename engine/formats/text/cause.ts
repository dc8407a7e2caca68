import type { Settings } from '../../model/scan.ts';
import type { Fault } from '../../model/scan-report.ts';
import { show } from '../../wording.ts';
import type { Split } from './split.ts';
import type { TextRecord } from './text-format.ts';

/**
 * The fault of a malformed record, with advice for its cause if it is more than a stray row. Setting such rows aside
 * would lose good data, or let the rest of a footer or a foreign file pass as rows. `text` runs from the record to the
 * end of what the split has given.
 */
export async function withCause(
  fault: NonNullable<TextRecord['fault']>,
  text: string,
  split: Split,
  { table }: Settings,
): Promise<Fault> {
  const { isShort, ...plain } = fault;
  if (fault.systematic || fault.fatal) return plain;
  const key = `tables.${table}`;
  const because = (hint: string): Fault => ({ reason: fault.reason, hint, systematic: true });
  const [mark] = /^(#|\/\/|--(?= ))/.exec(text) ?? [];
  if (mark) return because(`If it is a comment, set ${key}.comment: ${show(mark)}.`);

  const { layout, file } = split;
  const rowsOf = (lines: string, isLast: boolean): TextRecord[] =>
    [...layout.records(lines, isLast)].filter((record) => record.cells ?? record.fault);
  const head = rowsOf(file.head.split('\n').slice(layout.skipLines).join('\n'), false);
  const bad = head.filter((record) => record.fault);
  const foreign = `If it is not part of the table, narrow ${key}.path. If it is, check ${key}.format.`;
  if (bad.length === head.length)
    return because(`No row at the start of this file fits. ${foreign}\n${fault.hint ?? ''}`.trim());

  const rest = await split.rest();
  const tail = rest === undefined ? undefined : (text + rest).replace(/([^\n])$/, '$1\n');
  const last = tail === undefined ? [] : rowsOf(tail, true);
  const isNote = ({ fault, cells = [] }: TextRecord): boolean =>
    fault !== undefined && cells.filter(Boolean).length < 2;
  // A record that starts like JSON was cut short.
  if (tail && !tail.startsWith('{') && last.every((record) => record.fault) && last.some(isNote)) {
    const orShort = isShort ? ` If its missing fields are NULL, set ${key}.padShortRows: true.` : '';
    const lines = tail.split('\n').length - 1 + file.footerLines;
    return because(`If it starts a footer, set ${key}.skipFooter: ${lines}.${orShort}`);
  }
  if (bad.length > 2 && bad.length > head.length / 2) {
    return because(`Most rows at the start of this file do not fit. ${foreign}\n${fault.hint ?? ''}`.trim());
  }
  const near = rowsOf(text, false).slice(0, 20);
  const alike = (records: readonly TextRecord[]): number => records.filter((record) => record.fault?.isShort).length;
  const isCommon = isShort && Math.max(alike(head), alike(near)) > 1;
  if (!isCommon && near[1]?.fault && !fault.hint) return because(`The next line does not fit either. ${foreign}`);
  return isCommon ? { ...plain, systematic: true } : plain;
}
