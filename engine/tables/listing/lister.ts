import type { Session } from '../../duckdb/session.ts';
import { columnKey } from '../../formats/column-names.ts';
import type { ReadContext } from '../../formats/format.ts';
import type { Column } from '../../model/column.ts';
import type { TableSpec } from '../../model/job.ts';
import type { ObjectInfo } from '../../model/object.ts';
import { EVERY_ROW, type Wanted } from '../../model/wanted.ts';
import { folderOf } from '../../store/paths.ts';
import type { Store } from '../../store/store.ts';
import { prune } from '../prune.ts';
import { checkType } from '../settings.ts';

export interface ListRequest {
  readonly name: string;
  readonly spec: TableSpec;
  readonly wanted: Wanted;
}

/** Most listings have no use for the conditions, so these are worked out only when asked for. */
export interface LazyRequest extends Omit<ListRequest, 'wanted'> {
  findWanted(): Promise<Wanted>;
}

/** What one request lists. */
export const PAGE_OBJECTS = 1000;
export const LISTS_AT_ONCE = 16;

/** What the ways of narrowing a listing share. */
export class Lister {
  /** Every row, until `findConditions` is called. */
  wanted = EVERY_ROW;
  readonly session: Session;
  /** Is given each object that may be wanted, and every marker that is met on the way. */
  readonly take: (object: ObjectInfo) => void;
  readonly #store: Store;
  readonly #request: LazyRequest;

  constructor(request: LazyRequest, { store, session }: ReadContext, take: Lister['take']) {
    this.session = session;
    this.take = take;
    this.#store = store;
    this.#request = request;
  }

  async findConditions(): Promise<void> {
    this.wanted = await this.#request.findWanted();
  }

  /** The objects whose paths start with `prefix`. If `shallow`, sub-folders stand for what is in them. */
  list(prefix: string, shallow = false): AsyncIterable<ObjectInfo> {
    const folder = folderOf(prefix);
    return this.#store.list(folder, { startingWith: prefix.slice(folder.length), shallow });
  }

  async entriesAt(prefix: string): Promise<ObjectInfo[]> {
    const entries: ObjectInfo[] = [];
    for await (const entry of this.list(prefix, true)) entries.push(entry);
    return entries;
  }

  /** The column with the type that the job gives it, if it does. */
  async declared(column: Column): Promise<Column> {
    const { name: table, spec } = this.#request;
    const [name, type] =
      Object.entries(spec.types ?? {}).findLast(([key]) => columnKey(key) === columnKey(column.name)) ?? [];
    return type === undefined
      ? column
      : { ...column, type: await checkType(type, `tables.${table}.types.${name}`, this.session) };
  }

  /** Of a column's values, those that a wanted row may have. */
  async wantedValues(column: Column, values: Iterable<string | null>): Promise<Set<string | null>> {
    const items = [...values].map((value) => ({ value, partition: { [column.name]: value } }));
    const kept = await prune(items, [{ ...(await this.declared(column)), inPath: true }], this.wanted, this.session);
    return new Set(kept.map(({ value }) => value));
  }
}
