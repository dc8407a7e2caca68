import pMap from 'p-map';
import { digest } from '../digest.ts';
import { FanjoinError } from '../errors.ts';
import type { ReadContext } from '../formats/format.ts';
import { type Job, type OutputSpec, outputsOf, type TableSpec } from '../model/job.ts';
import type { TableColumn } from '../model/table.ts';
import { checkQueries, wantedRows } from '../plan/index.ts';
import { beginOutput } from '../sinks/index.ts';
import { getJson, putJson } from '../store/json.ts';
import { realPathOf } from '../store/local-files.ts';
import { isS3 } from '../store/paths.ts';
import type { Store } from '../store/store.ts';
import { columnsPath, dataPath } from '../store/work-area.ts';
import { describeTable, tableReads } from '../tables/index.ts';
import type { Head } from './head.ts';
import type { Ledger } from './ledger.ts';
import { whileComplete } from './markers.ts';

/** Refuses what needs no data to refuse, then lists the tables and pins their versions. */
export async function prepare(ledger: Ledger, source: ReadContext): Promise<void> {
  const { run, request } = ledger.head;
  const { job } = request;
  await checkQueries(job, source.session);
  const reader = tableThatReads(job, dataPath(run.work, 'task'));
  if (reader !== undefined) {
    throw new FanjoinError('job', `The table ${reader} would read the work area, ${run.work}. Choose another --work.`);
  }
  const writer = { params: job.params, tableThatReads: (path: string) => tableThatReads(job, path) };
  // The stamp comes before the listing, so that a later stamp always means inputs at least as new.
  const begin = (output: OutputSpec) => beginOutput(output, writer, source);
  ledger.head.destinations = await pMap(outputsOf(job), begin, { concurrency: 1 });
  const wanted = await wantedRows(job, { clock: ledger.head.settings.clock, audit: request.audit }, source.session);
  for (const [name, spec] of Object.entries(job.tables)) {
    const ifEmpty = request.triggered
      ? await getJson<TableColumn[]>(source.store, columnsPath(run.work, digest(spec)))
      : undefined;
    const { table, snapshot } = await whileComplete(name, ledger.head, source.store, () =>
      describeTable(name, spec, source, { ifEmpty, wanted: wanted.get(name) }),
    );
    ledger.pin(table, snapshot);
  }
}

/** Notes each table's columns, for a later triggered run that finds it emptied. */
export async function rememberColumns({ run, request, tables }: Head, store: Store): Promise<void> {
  for (const [name, { columns }] of Object.entries(tables)) {
    await putJson(store, columnsPath(run.work, digest(request.job.tables[name])), columns);
  }
}

export function tableThatReads(job: Job, path: string): string | undefined {
  const resolved = (local: string): string => (isS3(local) ? local : realPathOf(local));
  const reads = (spec: TableSpec): boolean =>
    tableReads(spec, path) || tableReads({ ...spec, path: spec.path.map(resolved) }, resolved(path));
  return Object.entries(job.tables).find(([, spec]) => reads(spec))?.[0];
}
