import { unescape as percentDecode } from 'node:querystring';

/** An object that arrived, was replaced or left. */
export interface Change {
  readonly path: string;
  readonly kind: 'created' | 'removed';
}

export interface ChangeListener {
  /** Ends the listening. */
  readonly signal: AbortSignal;
  onChange(change: Change): void;
  /** Changes may have been missed. */
  onGap(): void;
}

/** A key as bucket notifications spell it. A stray `%` stays as it is. */
export function formDecode(key: string): string {
  return percentDecode(key.replaceAll('+', ' '));
}
