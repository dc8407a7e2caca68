import type { Session } from '../duckdb/session.ts';
import { FanjoinError } from '../errors.ts';
import type { Pinned } from '../model/object.ts';
import type { Extent, Scan, Settings } from '../model/scan.ts';
import type { Fault, ScanReport, StoredColumn } from '../model/scan-report.ts';
import type { Store } from '../store/store.ts';
import type { LocalFile } from './local-files.ts';
import type { FileSpelling } from './values/evidence.ts';
import type { Value } from './values/value.ts';

export interface ReadContext {
  readonly store: Store;
  readonly session: Session;
}

/** From a sample whose first row may be a header or data. */
export class AmbiguousHeader extends FanjoinError {}

/** Turns files into rows for DuckDB. `registry.ts` lists the formats, and `textFormat` makes one of any kind of lines. */
export interface Format {
  /** Reads the start of a file, or its footer. The first file settles what the others must share. */
  sample(extent: Extent, settings: Settings, context: ReadContext, isFirst: boolean): Promise<Sample>;
  /** The same for several files, where that is quicker together and none depends on the first. */
  sampleAll?(files: readonly Pinned[], settings: Settings, context: ReadContext): Promise<Sample[]>;
  /** Puts a scan's rows within DuckDB's reach. `carefully` is for when a result with a `check` has failed it. */
  load(scan: Scan, context: ReadContext, carefully: boolean): Promise<Loaded>;
  /** Where a view's row, counted from 0, is in its file. It reads the scan again, so it is only for messages. */
  placeOfRow(scan: Scan, row: number, context: ReadContext): Promise<string>;
  /** The blocks that may hold a wanted row, with the bounds of the column of this name. It reads only metadata. */
  blocks?(scan: Scan, key: string | undefined, context: ReadContext): Promise<Block[]>;
}

/** Rows that are stored together. They belong to the extent that `start` is in. */
export interface Block {
  /** The position of its file among the scan's extents. */
  readonly file: number;
  readonly start: number;
  readonly bytes: number;
  /** Absent if the file does not record it. */
  readonly key?: { readonly bounds?: readonly [least: string, greatest: string]; readonly hasNulls: boolean };
}

export interface Sample {
  readonly settings: Settings;
  readonly columns: readonly StoredColumn[];
  /** Some good rows, to infer types from. */
  readonly rows: readonly (readonly Value[])[];
  /** What was wrong with the others. */
  readonly faults?: readonly Fault[];
  /** By key, where the file records any. */
  readonly statistics?: ReadonlyMap<string, ColumnStatistics>;
  readonly spelling: FileSpelling;
  readonly splittable: boolean;
  readonly textBytes: number;
  readonly estimatedRows: number;
}

export interface Loaded {
  readonly report: ScanReport;
  readonly parts: readonly LocalFile[];
  /** Each of the scan's columns, from the parts' cells `c0`, `c1` and so on. */
  readonly values: readonly string[];
  /**
   * Set if the rows have not been parsed yet: the result stands only if DuckDB reads every row and each meets this
   * condition on the cells and on the values, `v0`, `v1` and so on.
   */
  readonly check?: string;
  /** With `check`: the rows that the report lacks, from a prescan that runs beside the query. Undefined if it fails. */
  readonly moreRows?: Promise<number | undefined>;
  /** Set if DuckDB cannot tell. */
  readonly estimatedRows?: number;
  discard?(): void;
}

export interface ColumnStatistics {
  /** What it takes in the file. */
  readonly bytes?: number;
  /** Of text, how some row groups' least and greatest values start. */
  readonly textBounds?: readonly (readonly [string, string])[];
  /** The most distinct values in one row group, if they repeat there. */
  readonly groupDistinct?: number;
  readonly range?: {
    readonly least: number;
    readonly greatest: number;
    /** The width of the widest row group's range. */
    readonly groupSpan: number;
    /** How far apart neighbouring values are, if they are whole numbers or days. */
    readonly step?: number;
  };
}
