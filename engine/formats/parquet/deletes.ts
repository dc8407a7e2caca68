import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pMap from 'p-map';
import { literal, literalList } from '../../duckdb/sql-text.ts';
import type { Pinned } from '../../model/object.ts';
import type { Deletes, DeletionVector, MappedField } from '../../model/overlay.ts';
import type { ReadContext } from '../format.ts';
import { type LocalFile, partsSql } from '../local-files.ts';
import { readDeletionVector } from './deletion-vector.ts';
import { FileMapping } from './mapping.ts';
import { ParquetFile } from './parquet-file.ts';
import { type Run, withoutStatistics } from './row-groups.ts';

const FETCHES_AT_ONCE = 8;

/** The data file whose rows are deleted. */
interface Target {
  readonly file: ParquetFile;
  readonly mapping: FileMapping;
}

/** The fields of a data file that must be fetched to tell which of its rows are deleted. */
export function comparedFields(deletes: readonly Deletes[]): MappedField[] {
  return deletes.flatMap((one) => (one.kind === 'equality' ? one.fields : []));
}

/** Finds the deleted rows of one scan's files. A delete file may apply to many, and is fetched once. */
export class DeletedRows {
  readonly #context: ReadContext;
  readonly #files = new Map<string, Promise<Target>>();
  readonly #vectors = new Map<DeletionVector, Run[]>();

  constructor(context: ReadContext) {
    this.#context = context;
  }

  /** Puts the numbers of the deleted rows of a run in a temporary table. */
  async within(run: Run, deletes: readonly Deletes[], target: Target): Promise<{ table: string; count: number }> {
    const queries = [
      ...(await this.#byVector(deletes, run)),
      ...(await this.#byPosition(deletes)),
      ...(await this.#byValue(deletes, target, run)),
    ];
    const table = `deleted_${randomUUID().replaceAll('-', '')}`;
    const [created] = await target.file.query<{ Count: bigint }>(
      () => `CREATE TEMP TABLE ${table} AS SELECT DISTINCT pos FROM (${queries.join(' UNION ALL ')}) AS rows(pos)
        WHERE pos >= ${run.start} AND pos < ${run.end}`,
    );
    return { table, count: Number(created?.Count) };
  }

  async #byVector(deletes: readonly Deletes[], { start, end }: Run): Promise<string[]> {
    const query = async (vector: DeletionVector): Promise<string> => {
      const marked = this.#vectors.get(vector) ?? (await readDeletionVector(vector, this.#context.store));
      this.#vectors.set(vector, marked);
      const lines = marked.flatMap((run) => (run.end > start && run.start < end ? `${run.start},${run.end}\n` : []));
      const file = join(this.#context.session.scratch, `vector-${randomUUID()}`);
      writeFileSync(file, `0,0\n${lines.join('')}`);
      const runs = `read_csv(${literal(file)}, auto_detect = false, header = false, columns = {low: 'BIGINT', high: 'BIGINT'})`;
      return `SELECT unnest(range(low, high)) FROM ${runs}`;
    };
    return Promise.all(deletes.filter((one) => one.kind === 'vector').map(query));
  }

  async #byPosition(deletes: readonly Deletes[]): Promise<string[]> {
    const positions = deletes.filter((one) => one.kind === 'positions');
    if (positions[0] === undefined) return [];
    const fetched = await pMap(positions, ({ file }) => this.#fetch(file), { concurrency: FETCHES_AT_ONCE });
    const files = literalList(fetched.map(({ file }) => file.file));
    return [
      `SELECT pos FROM read_parquet(${files}, hive_partitioning = false) WHERE file_path = ${literal(positions[0].spelled)}`,
    ];
  }

  /** One join for all the delete files that compare the same fields. */
  async #byValue(deletes: readonly Deletes[], target: Target, { start, end }: Run): Promise<string[]> {
    const equalities = deletes.filter((one) => one.kind === 'equality');
    const kinds = new Map(equalities.map(({ fields }) => [JSON.stringify(fields), fields]));
    const joinOf = async ([kind, fields]: [string, readonly MappedField[]]): Promise<string> => {
      const alike = equalities.filter((one) => JSON.stringify(one.fields) === kind);
      const fetched = await pMap(alike, ({ file }) => this.#fetch(file), { concurrency: FETCHES_AT_ONCE });
      const cellsIn = ({ mapping }: Target): string[] => fields.map((field) => mapping.cellOf(field));
      const values = partsSql(fetched.map((source) => partOf(source, cellsIn(source))));
      const cells = [...cellsIn(target).map(withoutStatistics), 'file_row_number'];
      const rows = partsSql([partOf(target, cells, `file_row_number >= ${start} AND file_row_number < ${end}`)]);
      const equal = fields.map((_, index) => `data.c${index} IS NOT DISTINCT FROM gone.c${index}`).join(' AND ');
      return `SELECT data.c${fields.length} FROM (${rows}) AS data SEMI JOIN (${values}) AS gone ON ${equal}`;
    };
    return pMap(kinds, joinOf, { concurrency: 1 });
  }

  #fetch(pinned: Pinned): Promise<Target> {
    const fetch = async (): Promise<Target> => {
      const whole = { start: 0, end: pinned.bytes };
      const file = await ParquetFile.open(pinned, this.#context);
      await file.fetch([whole]);
      return { file, mapping: new FileMapping(file.footer, pinned.path) };
    };
    const fetched = this.#files.get(pinned.path) ?? fetch();
    this.#files.set(pinned.path, fetched);
    return fetched;
  }
}

function partOf({ file, mapping }: Target, cells: readonly string[], where?: string): LocalFile {
  const aliases = mapping.columns.map((_, index) => `f${index}`);
  // With its schema, since DuckDB reads the files of one call by the first one's names.
  const reader = { call: 'read_parquet', options: '', aliases, cells, where, schema: mapping.columns };
  return { file: file.file, reader, constants: [] };
}
