import pMap from 'p-map';
import { digest } from '../digest.ts';
import { FanjoinError } from '../errors.ts';
import { type Job, type OutputSpec, outputsOf, type TableSpec } from '../model/job.ts';
import type { TableColumn } from '../model/table.ts';
import { checkQueries, wantedRows } from '../plan/index.ts';
import { beginOutput } from '../sinks/index.ts';
import { getJson, putJson } from '../store/json.ts';
import { realLocationOf } from '../store/local-files.ts';
import { joinPath } from '../store/paths.ts';
import type { Store } from '../store/store.ts';
import { columnsPath, dataPath } from '../store/work-area.ts';
import { describeTable, readsOf } from '../tables/index.ts';
import { earlierTables, inheritTypes, refuseOverwriting } from './backfill.ts';
import { bindOutputs } from './bind-outputs.ts';
import type { Head } from './head.ts';
import type { RunContext } from './ledger.ts';
import { whileComplete } from './wait-for.ts';

/** Listing and sampling mostly wait for S3. */
const TABLES_AT_ONCE = 4;

/** Refuses what needs no data to refuse, then lists the tables and pins their versions. */
export async function prepare(context: RunContext): Promise<void> {
  const { ledger, store, session } = context;
  const { run, request } = ledger.head;
  await checkQueries(request.job, session);
  if (request.backfill) refuseOverwriting(request.job, request.backfill.param);
  const job = await bindOutputs(request.job, ledger.head.settings.clock, session);
  ledger.head.request = { ...request, job };
  const reader = tableThatReads(job, dataPath(run.work, 'task'));
  if (reader !== undefined) {
    throw new FanjoinError('job', `The table ${reader} would read the work area, ${run.work}. Choose another --work.`);
  }
  const triggers = Object.keys(job.tables).filter(
    (name) => request.triggered && !Object.hasOwn(request.markers ?? {}, name),
  );
  const writer = {
    params: job.params,
    tables: job.tables,
    triggers,
    backfill: request.backfill && (request.backfill.first ?? run.id),
  };
  // The stamp comes before the listing, so that a later stamp always means inputs at least as new.
  const begin = (output: OutputSpec) =>
    beginOutput(output, { ...writer, tableThatReads: readerBelow(job, output.path) }, context);
  ledger.head.destinations = await pMap(outputsOf(job), begin, { concurrency: 1 });
  const wantedOf = wantedRows(job, { clock: ledger.head.settings.clock, audit: request.audit }, session);
  const earlier = new Map(Object.entries(await earlierTables(ledger.head, store)));
  const describe = async ([name, spec]: [string, TableSpec]): ReturnType<typeof describeTable> => {
    const ifEmpty = request.triggered
      ? await getJson<TableColumn[]>(store, columnsPath(run.work, digest(spec)))
      : undefined;
    return whileComplete(name, ledger.head, store, () =>
      describeTable(name, spec, context, { ifEmpty, findWanted: () => wantedOf(name) }),
    );
  };
  // Each is seen through, so that the first table's error is the one reported, however long it takes.
  const settle = (entry: [string, TableSpec]) => Promise.allSettled([describe(entry)]);
  for (const [found] of await pMap(Object.entries(job.tables), settle, { concurrency: TABLES_AT_ONCE })) {
    if (found.status === 'rejected') throw found.reason;
    const { table, snapshot } = found.value;
    ledger.pin(inheritTypes(table, earlier.get(table.name)), snapshot);
  }
}

/** Notes each table's columns, for a later triggered run that finds it emptied. */
export async function rememberColumns({ run, request, tables }: Head, store: Store): Promise<void> {
  for (const [name, { columns }] of Object.entries(tables)) {
    await putJson(store, columnsPath(run.work, digest(request.job.tables[name])), columns);
  }
}

export function tableThatReads(job: Job, path: string): string | undefined {
  return readerBelow(job, path)(path);
}

/** Finds the table that would read a path at or below `place`. An output has many, so links are followed only once. */
function readerBelow(job: Job, place: string): (path: string) => string | undefined {
  const [root, realRoot] = [joinPath(place), joinPath(realLocationOf(place))];
  const tables = Object.entries(job.tables).map(([name, spec]) => ({
    name,
    reads: readsOf(spec),
    readsReal: readsOf({ ...spec, path: spec.path.map(realLocationOf) }),
  }));
  return (path) => {
    const realPath = realRoot + path.slice(root.length);
    return tables.find(({ reads, readsReal }) => reads(path) || readsReal(realPath))?.name;
  };
}
