import { messageOf } from '../errors.ts';
import type { Resource } from '../model/outcome.ts';

/**
 * What one of DuckDB's errors is about: a resource that ran out, `io` for a file out of reach, `engine` for a fault in
 * DuckDB, `types` for what a wider type may cure, and otherwise the `query` or its data.
 */
export type Cause = Resource | 'io' | 'engine' | 'types' | 'query';

const CAUSES: readonly (readonly [Cause, RegExp])[] = [
  ['disk', /^(IO|Out of Memory) Error.*(No space left on device|max_temp_directory_size)|^ENOSPC/s],
  ['memory', /^Out of Memory Error|^Array buffer allocation failed/],
  ['time', /^INTERRUPT Error/i],
  ['io', /^IO Error/],
  ['engine', /^(INTERNAL|FATAL) Error/],
  ['types', /(Conversion|Out of Range|Binder) Error/],
];

/** Takes an error, or the message of a task's failure. */
export function causeOf(error: unknown): Cause {
  return CAUSES.find(([, pattern]) => pattern.test(messageOf(error)))?.[0] ?? 'query';
}

export function lackingIn(error: unknown): Resource | undefined {
  const cause = causeOf(error);
  return cause === 'disk' || cause === 'memory' || cause === 'time' ? cause : undefined;
}

/** Whether the task failed for a reason that says nothing about what its files hold. */
export function isAboutTheMachine(error: unknown): boolean {
  return lackingIn(error) !== undefined || causeOf(error) === 'io';
}

/** A message without its class, and with no more than this many of the signatures that a function has. */
export function plainWords(message: string, signatures: number): string {
  const [text = '', list] = message.split(/\s*Candidate functions:\n/);
  const cause = text
    .replace(/^\w+( \w+)? Error: /, '')
    .replace(/\s*Please try installing.*/s, ' A job cannot load extensions.')
    .replaceAll('\t', '  ')
    .trimEnd();
  if (!list || signatures === 0) return cause;
  const all = list.trim().split(/\s*\n\s*/);
  const more = all.length > signatures ? [`and ${all.length - signatures} more`] : [];
  return [`${cause} It takes:`, ...all.slice(0, signatures), ...more].join('\n  ');
}
