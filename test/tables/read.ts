import { join } from 'node:path';
import { openSession } from '../../engine/duckdb/session.ts';
import { inPlacePaths } from '../../engine/formats/in-place.ts';
import { withScans } from '../../engine/formats/views.ts';
import { createStore } from '../../engine/store/index.ts';
import { checkSettled, describeTable, learn, planScans } from '../../engine/tables/index.ts';
import { folderWith } from '../support/files.ts';

const viaJson = (value) => JSON.parse(JSON.stringify(value));

/**
 * Reads a table split by split as the scheduler does, without its cost per task, so that a test can afford thousands of
 * splits. Values come back as DuckDB prints them.
 */
export async function readPath(path, { splitSize = Infinity, select, predicates = [], where = 'true', ...spec } = {}) {
  const store = createStore();
  using session = await openSession();
  let { table, snapshot } = viaJson(await describeTable('t', { path: [path].flat(), ...spec }, { store, session }));
  const done = new Map();
  for (let turn = 1; turn < 10; turn++) {
    const names = select ?? table.columns.map(({ name }) => name);
    const scans = viaJson(
      await planScans(table, snapshot, { table: 't', columns: names, predicates: predicates }, splitSize, {
        store,
        session,
      }),
    );
    for (const scan of scans.filter((scan) => !done.has(JSON.stringify(scan)))) {
      using session = await openSession({ threads: 1, memoryBytes: 2 ** 30, readable: inPlacePaths(scan) });
      const query = async () =>
        (await session.connection.runAndReadAll(`SELECT COLUMNS(*)::VARCHAR FROM v WHERE ${where}`)).getRows();
      const { reports, result, error } = await withScans([{ name: 'v', scan }], { store, session }, query);
      done.set(JSON.stringify(scan), { scan, report: viaJson(reports[0]), result, error });
    }
    const readings = scans.map((scan) => done.get(JSON.stringify(scan)));
    const learnt = learn(table, readings);
    if (learnt !== table) {
      table = viaJson(learnt);
      continue;
    }
    for (const { report, error } of readings)
      if (error || !report.usable) throw error ?? new Error('Nothing was learnt.');
    checkSettled(table, readings);
    const types = Object.fromEntries(table.columns.map(({ name, type }) => [name, type]));
    return {
      rows: readings.flatMap(({ result }) => result),
      types,
      table,
      snapshot,
      readings,
      store,
      tasks: done.size,
    };
  }
  throw new Error('The table never settled.');
}

/** Reads one file's content, or a folder of files by name. */
export function read(content, { name = 'data.csv', ...options } = {}) {
  const isFile = typeof content === 'string' || Buffer.isBuffer(content);
  const folder = folderWith(isFile ? { [name]: content } : content);
  return readPath(isFile ? join(folder, name) : folder, options);
}
