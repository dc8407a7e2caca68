import type { Evidence } from '../model/evidence.ts';
import type { ObjectInfo } from '../model/object.ts';
import type { Rule } from '../model/rule.ts';
import type { Extent, Settings } from '../model/scan.ts';
import type { Estimates, TableSummary } from '../model/table.ts';

/** A table's pinned objects, and all that has been guessed or learnt about reading them. */
export interface Table extends TableSummary {
  readonly objects: readonly ObjectInfo[];
  /** The folders that were listed. */
  readonly roots: readonly string[];
  readonly settings: Settings;
  readonly profiles: readonly ColumnProfile[];
  /** The files were seen not to split, although their names do not say so. */
  readonly indivisible: boolean;
  /** By path, the boundaries that mappers guessed wrongly. */
  readonly quoted: Readonly<Record<string, Extent['quoted']>>;
}

export interface ColumnProfile extends Estimates {
  readonly name: string;
  /** What matches it in each file. */
  readonly key: string;
  /** Its values come from `key=value` folders. */
  readonly inPath?: boolean;
  readonly declared?: string;
  /** The type that holds each of those that the files give it. */
  readonly stored?: string;
  readonly evidence: Evidence;
  readonly rule: Rule;
}
