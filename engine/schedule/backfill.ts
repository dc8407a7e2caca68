// The runs of `--each` are ordinary runs. They share tasks through the cache, and the rest through their ledgers.

import pMap from 'p-map';
import { digest } from '../digest.ts';
import { FanjoinError } from '../errors.ts';
import { mergeEvidence } from '../formats/values/evidence.ts';
import { overwrittenOutput } from '../job/output-paths.ts';
import type { Job } from '../model/job.ts';
import type { Part } from '../sinks/index.ts';
import { OVERWRITING } from '../sinks/siblings.ts';
import { getJson, putJson } from '../store/json.ts';
import type { Store } from '../store/store.ts';
import { runPath } from '../store/work-area.ts';
import { learn, type Table } from '../tables/index.ts';
import type { Head } from './head.ts';
import { Ledger } from './ledger.ts';
import { writesOf } from './result.ts';
import { SMALL_READS_AT_ONCE } from './stage-log.ts';

/** Refuses a backfill whose runs would all replace the same thing. */
export function refuseOverwriting(job: Job, param: string): void {
  const output = overwrittenOutput(job, [{ [param]: '1' }, { [param]: '2' }]);
  if (!output) return;
  const advice = `Put $${param} in its path or its where, or set mode: overwrite-partitions.`;
  throw new FanjoinError('job', `${OVERWRITING} in ${output.path}. ${advice}`);
}

/** Refuses to replace a partition that another value has written, which only the rows can show. */
export async function claimPartitions(ledger: Ledger): Promise<void> {
  const { run, request } = ledger.head;
  if (!request.backfill) return;
  const { param, first = run.id } = request.backfill;
  const own = `${param}=${request.job.params[param]}`;
  for (const { output, parts } of await writesOf(ledger)) {
    if (output.mode !== 'overwrite-partitions' && output.where === undefined) continue;
    const claim = async (folder: string): Promise<void> => {
      const path = runPath({ ...run, id: first }, 'claims', digest([output.path, output.table, folder]));
      if (await putJson(ledger.store, path, own, { ifVersion: null })) return;
      const other = await getJson<string>(ledger.store, path);
      if (other === own) return;
      const overlap = `${other} and ${own} both have rows for ${folder || 'all'} of ${output.path}`;
      throw new FanjoinError('job', `${OVERWRITING}: ${overlap}. Partition it by a column that follows $${param}.`);
    };
    await pMap(new Set(parts.map(partitionOf)), claim, { concurrency: SMALL_READS_AT_ONCE });
  }
}

/** The tables as an earlier run of the backfill came to know them. */
export async function earlierTables({ run, request }: Head, store: Store): Promise<Head['tables']> {
  const id = request.backfill?.after;
  if (id === undefined) return {};
  const { head } = await Ledger.load({ ...run, id }, store);
  return digest(head.request.job.tables) === digest(request.job.tables) ? head.tables : {};
}

/** A table whose types also fit what the earlier one held, so that a day of whole amounts is like the other days. */
export function inheritTypes(table: Table, earlier: Table | undefined): Table {
  if (earlier?.settings.format !== table.settings.format) return table;
  const known = new Map(earlier.profiles.map(({ key, evidence }) => [key, evidence]));
  const profiles = structuredClone(table.profiles);
  for (const { key, evidence } of profiles) mergeEvidence(evidence, known.get(key) ?? {});
  return learn({ ...table, profiles }, []);
}

/** A folder output's parts say theirs by their folder, and a table's by their facts. */
function partitionOf({ folder, facts }: Part): string {
  return folder || ((facts as { partition?: unknown[] } | undefined)?.partition?.join('/') ?? '');
}
