import type { Session } from '../../duckdb/session.ts';
import { identifier } from '../../duckdb/sql-text.ts';
import { FanjoinError, known } from '../../errors.ts';
import { Conflict } from '../../iceberg/commit.ts';
import { jsonText } from '../../iceberg/json.ts';
import { snapshotWithId } from '../../iceberg/metadata.ts';
import { type Field, withSqlNames } from '../../iceberg/schema.ts';
import { textSql } from '../../iceberg/values.ts';
import type { Column } from '../../model/column.ts';
import type { OutputSpec } from '../../model/job.ts';
import { describeAddress } from '../../model/job.ts';
import type { Store } from '../../store/store.ts';
import { suggest } from '../../suggest.ts';
import { snapshotOf } from '../../tables/providers/iceberg.ts';
import type { Snapshot } from '../../tables/providers/provider.ts';
import { uniqueNames } from '../encoding.ts';
import type { Destination, KeyRanges } from '../sink.ts';
import { type Base, loadWritable, parsePlan, planFor } from './base.ts';
import { exactCast, storedSql } from './casts.ts';
import { keyFields, restrictionsOf } from './keys.ts';

/**
 * The queries of an upsert, over `result` and tables of the output's files. They find the range of the result's keys, then
 * the files in that range that hold one, and then the other rows of those files.
 */
export class Upsert {
  readonly #output: OutputSpec;
  readonly #base: Base;
  readonly #columns: readonly Column[];
  readonly #flag: Column | undefined;
  /** The table's, before this run. */
  readonly #fields: readonly Field[];
  readonly #keys: readonly { readonly column: Column; readonly field: Field & { readonly type: string } }[];

  constructor({ output, base }: Destination<Base>, columns: readonly Column[]) {
    this.#output = output;
    this.#base = known(base);
    this.#columns = uniqueNames(columns);
    this.#flag = output.deleteIf === undefined ? undefined : this.#named('deleteIf', output.deleteIf);
    if (this.#flag && this.#flag.type !== 'BOOLEAN') {
      throw new FanjoinError('job', `output.deleteIf: "${this.#flag.name}" is ${this.#flag.type}, not BOOLEAN.`);
    }
    const key = known(output.key);
    const keyColumns = key.map((name) => this.#named('key', name));
    this.#fields = parsePlan(this.#base.files).shape.fields;
    const fields = this.#fields.length > 0 ? this.#fields : planFor(this.#base.files, this.#stored).shape.fields;
    this.#keys = keyFields(key, fields).map((field, position) => ({ field, column: known(keyColumns[position]) }));
  }

  /** The rows to add. */
  get addedSql(): string {
    const columns = this.#stored.map(({ name }) => identifier(name)).join(', ');
    return `SELECT ${columns} FROM ${this.#result}${this.#flag ? ` WHERE ${identifier(this.#flag.name)} IS NOT TRUE` : ''}`;
  }

  /** One row, for `checkedRanges`. */
  get summarySql(): string {
    const names = this.#keys.map(({ column }) => identifier(column.name));
    const bounds = this.#keys.flatMap(({ field }, position) =>
      ['min', 'max'].map((end) => `${textSql(`${end}(${this.#keySql(position)})`, field.type)} AS ${end}${position}`),
    );
    const shown = `concat_ws(', ', ${names.map((name) => `${name}::VARCHAR`).join(', ')})`;
    return `SELECT ${bounds.join(', ')}, bool_or(${names.map((name) => `${name} IS NULL`).join(' OR ')}) AS "hasNull",
        min(CASE WHEN __rows > 1 THEN ${shown} END) AS repeated
      FROM (SELECT ${names.join(', ')}, count(*) AS __rows FROM ${this.#result} GROUP BY ALL)`;
  }

  /** Over the table's key columns alone, as `candidates` names them. */
  touchedSql(table: string): string {
    const equal = this.#keys.map((_, position) => `existing.key${position} = given.key${position}`).join(' AND ');
    return `SELECT DISTINCT existing.filename FROM ${table} AS existing SEMI JOIN ${this.#givenKeys} ON ${equal}`;
  }

  keptSql(table: string): string {
    const names = new Map(withSqlNames(this.#fields).map(({ id, name }) => [id, identifier(name)]));
    const equal = this.#keys.map(({ field }, at) => `existing.${names.get(field.id)} = given.key${at}`).join(' AND ');
    return `SELECT existing.* FROM ${table} AS existing ANTI JOIN ${this.#givenKeys} ON ${equal}`;
  }

  /** The kept rows go into files of the shape that the added ones give the table. */
  get keptFiles(): string {
    const plan = planFor(this.#base.files, this.#stored);
    // Known before any work is done, and not once a file turns out to hold a key.
    for (const field of plan.shape.fields) storedSql({ ...field, required: false }, undefined);
    return jsonText(plan);
  }

  async checkedRanges(summary: string, session: Session): Promise<KeyRanges> {
    const [row = {}] = await session.all<Record<string, string | null>>(summary);
    const key = `output.key (${this.#keys.map(({ column }) => column.name).join(', ')})`;
    if (row.hasNull) throw new FanjoinError('data', `The result has a row with a NULL in ${key}.`);
    if (row.repeated !== null) {
      const advice = 'Keep one row for each key, as with QUALIFY row_number() OVER (PARTITION BY … ORDER BY …) = 1.';
      throw new FanjoinError('data', `The result has more than one row with ${row.repeated} in ${key}.\n${advice}`);
    }
    return this.#keys.map((_, position) => [row[`min${position}`] ?? null, row[`max${position}`] ?? null]);
  }

  /** The files that may hold a key, as a table of their keys or of their whole rows. */
  async candidates(columns: 'keys' | 'rows', ranges: KeyRanges, store: Store): Promise<Snapshot | undefined> {
    const { snapshotId } = this.#base;
    if (snapshotId === undefined) return undefined;
    const table = await loadWritable(this.#output, store);
    const snapshot = table && snapshotWithId(table.metadata, BigInt(snapshotId));
    if (!snapshot) throw new Conflict(describeAddress(this.#output), 'the snapshot that this run began from has gone');
    const restrictions = restrictionsOf(ranges, known(this.#output.key), this.#fields);
    const keys = this.#keys.map(({ field }, position) => ({ ...field, name: `key${position}` }));
    const fields = columns === 'keys' ? keys : this.#fields;
    return snapshotOf(table, { snapshot, fields, wanted: [restrictions] }, store);
  }

  get #stored(): Column[] {
    return this.#columns.filter((column) => column !== this.#flag);
  }

  get #result(): string {
    return `result AS result(${this.#columns.map(({ name }) => identifier(name)).join(', ')})`;
  }

  get #givenKeys(): string {
    const keys = this.#keys.map((_, position) => `${this.#keySql(position)} AS key${position}`);
    return `(SELECT ${keys.join(', ')} FROM ${this.#result}) AS given`;
  }

  /** Of the table's type. A value that the type cannot hold equals no row's. */
  #keySql(position: number): string {
    const { column, field } = known(this.#keys[position]);
    const { value, fits } = exactCast(field, { ...column, sql: identifier(column.name) });
    return fits ? `CASE WHEN ${fits} THEN ${value} END` : value;
  }

  #named(key: string, name: string): Column {
    const found = this.#columns.find(
      (column) => column !== this.#flag && column.name.toLowerCase() === name.toLowerCase(),
    );
    if (found) return found;
    const names = this.#columns.map((column) => column.name);
    throw new FanjoinError('job', `output.${key}: the result has no column "${name}". ${suggest(name, names)}`);
  }
}
