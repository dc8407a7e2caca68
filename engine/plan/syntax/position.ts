import { FanjoinError } from '../../errors.ts';

const SHOWN_AROUND = 60;

/** A mistake in the job's SQL, shown under its line if it is known at which byte it starts. */
export function sqlError(message: string, sql: string, byte?: unknown): FanjoinError {
  if (typeof byte !== 'number' || Number.isNaN(byte)) return new FanjoinError('job', `SQL: ${message}`);
  const before = Buffer.from(sql).subarray(0, byte).toString();
  const lines = before.split('\n');
  const start = [...(lines.at(-1) ?? '')];
  const lead = start.slice(-SHOWN_AROUND).join('');
  const rest = /.*/.exec(sql.slice(before.length, before.length + SHOWN_AROUND))?.[0];
  const excerpt = `  ${lead}${rest}\n  ${lead.replace(/./gu, ' ')}^`.replaceAll('\t', ' ');
  return new FanjoinError('job', `SQL, line ${lines.length}, column ${start.length + 1}: ${message}\n${excerpt}`);
}

/** DuckDB ends a message with a piece of the line and a caret. This parts the two, and finds that place in `sql`. */
export function splitMessage(text: string, sql: string, linesBefore = 0): { message: string; byte?: number } {
  const [, message = text, label = '', number, shown = '', indent = ''] =
    /^(.*?)\s*\n(LINE (\d+): (?:\.\.\.)?)([^\n]*?)(?:\.\.\.)?\n( *)\^+\s*$/s.exec(text) ?? [];
  const lines = sql.split('\n');
  const index = Number(number) - 1 - linesBefore;
  const start = lines[index]?.indexOf(shown) ?? -1;
  if (start < 0) return { message };
  const before = [...lines.slice(0, index), lines[index]?.slice(0, start + indent.length - label.length)];
  return { message, byte: Buffer.byteLength(before.join('\n')) };
}
