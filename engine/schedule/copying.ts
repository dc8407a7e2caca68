// Publish copies the result's parts into place. When there is much to copy, a turn of tasks does it first.

import { AWS, S3 } from '../receipt/aws-model.ts';
import { COPIES_AT_ONCE } from '../sinks/copies.ts';
import { GB, sum } from '../units.ts';

/** Publish takes about as long over this much as a turn takes to start. */
const MUCH = { copies: 1000, bytes: 16 * GB };
const PER_TASK = { copies: 256, bytes: 4 * GB };

interface Sized {
  readonly bytes: number;
}

export function isMuchToCopy(parts: readonly Sized[]): boolean {
  return parts.length > MUCH.copies || bytesOf(parts) > MUCH.bytes;
}

export function shareCopies<Copy extends Sized>(copies: readonly Copy[]): Copy[][] {
  const wanted = Math.ceil(Math.max(copies.length / PER_TASK.copies, bytesOf(copies) / PER_TASK.bytes));
  const size = Math.ceil(copies.length / wanted);
  return Array.from({ length: Math.ceil(copies.length / size) }, (_, task) =>
    copies.slice(task * size, (task + 1) * size),
  );
}

/** How long one function would take over them on AWS. */
export function copySeconds(copies: readonly Sized[]): number {
  const oneByOne = copies.length * S3.requestSeconds + bytesOf(copies) / AWS.copyBytesPerSecond;
  return oneByOne / Math.max(1, Math.min(copies.length, COPIES_AT_ONCE));
}

function bytesOf(copies: readonly Sized[]): number {
  return sum(copies, ({ bytes }) => bytes);
}
