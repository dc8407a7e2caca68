import { digest } from '../../digest.ts';
import type { Session } from '../../duckdb/session.ts';
import { FanjoinError } from '../../errors.ts';
import type { LookupTable } from '../../job/code/types.ts';
import { brief, javaScriptType, positionOf } from '../../model/code-values.ts';
import { rowsOf } from '../../model/piece.ts';
import type { ShuffleInput } from '../../model/task.ts';
import { formatCount } from '../../units.ts';
import { type Row, readBatches, rowMaker } from './batches.ts';

/** More would not fit in a worker's heap. */
const MAX_LOOKUP_ROWS = 5_000_000;
const NO_ROWS: readonly Row[] = Object.freeze([]);

interface LookupInput {
  readonly name: string;
  readonly key: string;
  readonly input: ShuffleInput;
}

type Table = LookupTable<Row, unknown>;

/** The latest tables that this worker loaded, by the pieces that they came from, which never change. */
let loaded = new Map<string, Table>();

export async function loadLookups(session: Session, lookups: readonly LookupInput[]): Promise<Record<string, Table>> {
  if (lookups.length === 0) return {};
  const ids = lookups.map(digest);
  loaded = new Map([...loaded].filter(([id]) => ids.includes(id)));
  const tables: Record<string, Table> = {};
  for (const lookup of lookups) {
    const table = loaded.get(digest(lookup)) ?? (await load(session, lookup));
    loaded.set(digest(lookup), table);
    tables[lookup.name] = table;
  }
  return tables;
}

async function load(session: Session, { name, key, input }: LookupInput): Promise<Table> {
  const { columns, pieces } = input;
  if (rowsOf(pieces) > MAX_LOOKUP_ROWS) {
    const size = `has ${formatCount(rowsOf(pieces))} rows, and may have ${formatCount(MAX_LOOKUP_ROWS)}`;
    throw new FanjoinError('job', `The lookup ${name} ${size}. Join the tables with reduce or sql instead.`);
  }
  const keyAt = positionOf(columns, key);
  const aliases = columns.map((_, at) => `c${at}`).join(', ');
  const sql = `FROM ${input.name} AS lookup(${aliases}) WHERE c${keyAt} IS NOT NULL ORDER BY ALL`;
  const makeRow = rowMaker(columns);
  const byKey = new Map<unknown, Row[]>();
  for await (const batch of readBatches(session, { sql, columns })) {
    for (let at = 0; at < batch.size; at++) {
      // Later tasks get the same rows, so no task may change them.
      const row = Object.freeze(makeRow(batch.columns, at));
      const matches = byKey.get(row[key]);
      if (matches) matches.push(row);
      else byKey.set(row[key], [row]);
    }
  }
  for (const rows of byKey.values()) Object.freeze(rows);
  const keyType = javaScriptType(columns[keyAt]?.type ?? '');
  return {
    get(value) {
      if (typeof value === keyType || value === null) return byKey.get(value) ?? NO_ROWS;
      throw new TypeError(`The lookup ${name} has a ${keyType} for each ${key}, so ${brief(value)} can never match.`);
    },
  };
}
