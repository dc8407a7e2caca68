import { FanjoinError } from '../errors.ts';
import type { ObjectInfo, Usage } from '../model/object.ts';

/** Bytes `start` up to, but not including, `end`. */
export interface ByteRange {
  readonly start: number;
  readonly end: number;
}

export interface ListOptions {
  /** Only the files and sub-folders whose names start with this. */
  readonly startingWith?: string;
  /** Each sub-folder comes as one empty entry whose path ends with a slash, in place of what is in it. */
  readonly shallow?: boolean;
}

export interface ReadOptions {
  /** Clamped to the object. An empty range reads nothing. */
  readonly range?: ByteRange;
  /** Fail with a `changed` error unless the object has this version from the first byte to the last. */
  readonly version?: string;
}

export interface WriteOptions {
  /** Write only if the object is missing (`null`) or still has this version. */
  readonly ifVersion?: string | null;
  /**
   * A time in whole milliseconds, which `head` gives back: metadata on S3, the modification time in a folder. With
   * `ifVersion`, the write also loses to an object of the same bytes that has a later stamp.
   */
  readonly stamp?: number;
  /** The write must survive a power cut. Work data need not. */
  readonly durable?: boolean;
}

/** Bytes in memory, or segments to join end to end. */
export type Body = Uint8Array | string | { readonly concat: readonly Segment[] };

/** The path of an object in any store, or bytes in memory. */
export type Segment = string | Uint8Array;

export interface StampedObject extends ObjectInfo {
  /** Zero unless it was written with one. */
  readonly stamp: number;
}

/** Thrown by `read` with no version, and by `write` for a missing source. */
export class MissingObject extends Error {
  override readonly name: string = 'MissingObject';
  constructor(readonly path: string) {
    super(`${path} does not exist.`);
  }
}

export function changedError(path: string): FanjoinError {
  return new FanjoinError('changed', `${path} changed while the run was reading it. Run the job again.`);
}

/**
 * Objects by path. Every call outlasts passing faults by itself, and a refusal (denied, no such bucket, no
 * credentials) is a `FanjoinError`.
 */
export interface Store {
  readonly usage: Usage;
  /** Every object below a folder, at any depth and in no promised order. A missing folder is empty. */
  list(folder: string, options?: ListOptions): AsyncIterable<ObjectInfo>;
  /** Some of the names directly in a folder, sub-folders with a trailing slash, for saying what is nearby. */
  children(folder: string): Promise<string[]>;
  /** Undefined for a missing object and for a folder. */
  head(path: string): Promise<StampedObject | undefined>;
  /** The bytes as they arrive. Each chunk is the caller's to keep, or to `recycle`. */
  read(path: string, options?: ReadOptions): AsyncIterable<Buffer>;
  /** A whole small object, or undefined if it is missing. */
  get(path: string): Promise<{ readonly body: Buffer; readonly version: string } | undefined>;
  /** All or nothing. False if `ifVersion` did not hold. */
  write(path: string, body: Body, options?: WriteOptions): Promise<boolean>;
  /** Missing objects count as deleted. */
  delete(paths: readonly string[]): Promise<void>;
}
