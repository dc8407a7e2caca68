import { randomUUID } from 'node:crypto';
import type { Session } from '../duckdb/session.ts';
import { emptyRelation, identifier } from '../duckdb/sql-text.ts';
import { FanjoinError, messageOf } from '../errors.ts';
import { changedError } from '../store/store.ts';
import { formatOf, type Loaded, type SourceContext } from './format.ts';
import { partsSql } from './relation.ts';
import { type Findings, noFindings, type ScanReport } from './report.ts';
import { inPlacePaths, type Scan } from './scan.ts';

interface View {
  readonly name: string;
  readonly scan: Scan;
  readonly findings: Findings;
  readonly loaded?: Loaded;
  /** Names the point in the view where rows are checked, and counted. Unset once they have all passed. */
  counter?: string;
}

/** Trouble with the task, which says nothing about the file. */
const NOT_THE_FILE = /^(INTERRUPT|Out of Memory|IO Error)/i;

/**
 * Makes each scan a temporary view and calls `query`, again if a file turns out to need tidying. Bad data and the
 * query's own error are in the result; only the store's errors are thrown.
 */
export async function withScans<T>(
  scans: readonly { readonly name: string; readonly scan: Scan }[],
  context: SourceContext,
  query: () => Promise<T>,
): Promise<{ reports: ScanReport[]; result?: T; error?: unknown }> {
  const { session, store } = context;
  const views: View[] = [];
  using _ = {
    [Symbol.dispose]: (): void => {
      for (const { loaded } of views) loaded?.discard?.();
    },
  };
  for (const { name, scan } of scans) views.push(await openView(name, scan, context, false));

  /** Tidies each view whose rows cannot be vouched for, and says whether there was one. */
  const tidyDoubtful = async (doubtful: readonly View[], mayBeCounted: boolean): Promise<boolean> => {
    let tidied = false;
    for (const view of doubtful) {
      if (await verify(view, session, mayBeCounted)) continue;
      view.loaded?.discard?.();
      views[views.indexOf(view)] = await openView(view.name, view.scan, context, true);
      tidied = true;
    }
    return tidied;
  };

  await tidyDoubtful(
    views.filter(({ scan }) => scan.irregular),
    false,
  );
  let outcome: { result?: T; error?: unknown } = {};
  while (views.every(({ findings }) => findings.usable)) {
    outcome = await query().then(
      (result) => ({ result }),
      (error: unknown) => ({ error }),
    );
    if ('error' in outcome && NOT_THE_FILE.test(messageOf(outcome.error))) break;
    if (!(await tidyDoubtful([...views], 'result' in outcome))) break;
    outcome = {};
  }
  for (const { scan } of views) {
    for (const path of inPlacePaths(scan)) {
      const { version } = scan.extents.find((extent) => extent.path === path) ?? {};
      if ((await store.head(path))?.version !== version) throw changedError(path);
    }
  }
  return { reports: views.map(({ findings }) => findings), ...outcome };
}

async function openView(name: string, scan: Scan, context: SourceContext, carefully: boolean): Promise<View> {
  const findings = noFindings();
  let loaded: Loaded;
  try {
    loaded = await (await formatOf(scan.settings)).load(scan, context, findings, carefully);
  } catch (error) {
    if (!(error instanceof FanjoinError) || error.kind !== 'data') throw error;
    return { name, scan, findings: { ...noFindings(), usable: false, failure: error.message } };
  }
  if (!findings.usable) return { name, scan, findings };
  const counter = loaded.check && loaded.parts.length > 0 ? `rows_${randomUUID().replaceAll('-', '')}` : undefined;
  try {
    if (counter) await context.session.rowCounts.watch(counter);
    await context.session.run(`CREATE OR REPLACE TEMP VIEW ${identifier(name)} AS ${viewSql(scan, loaded, counter)}`);
  } catch (error) {
    if (!counter) throw error;
    // DuckDB refuses some dialects, such as one whose NULL holds the delimiter.
    loaded.discard?.();
    return openView(name, scan, context, true);
  }
  return { name, scan, findings, loaded, counter };
}

function viewSql({ columns, constants, view }: Scan, loaded: Loaded, counter?: string): string {
  const { parts, values, check, estimatedRows: rows = 0, opaque } = loaded;
  const types = new Map([
    ...columns.map(({ name, rule }) => [name, rule.type] as const),
    ...constants.map(({ name, type }) => [name, type] as const),
  ]);
  const [first] = parts;
  if (!first) return emptyRelation(view.map((name) => ({ name, type: types.get(name) ?? '' })));
  const width = first.reader.cells.length + first.constants.length;
  const all = [
    ...values,
    ...constants.map(({ type }, index) => `CAST(c${width - constants.length + index} AS ${type})`),
  ];
  const names = [...types.keys()];
  const select = view.map((name) => `v${names.indexOf(name)} AS ${identifier(name)}`).join(', ');

  // DuckDB takes any text file for a few dozen rows, and would build a join's hash table from the larger side. It
  // believes the size of a range, and cannot see that this one is cut to nothing.
  const padding = Array.from({ length: Math.max(1, width) }, (_, index) =>
    check && index === columns.length ? 'range < 0' : 'range::VARCHAR',
  );
  const size = rows < 100 ? '' : ` UNION ALL SELECT ${padding.join(', ')} FROM (FROM range(${rows}) LIMIT (SELECT 0))`;
  const cells = `(${partsSql(parts)})${size}`;
  const typed = `SELECT *, ${all.map((value, index) => `${value} AS v${index}`).join(', ')} FROM (${cells})`;
  if (!counter && !opaque) return `SELECT ${select} FROM (${typed})`;
  // No filter moves below a volatile column, and this one holds all the others, so the check sees every row.
  const passed = counter ? `CASE WHEN ${check} THEN true ELSE error('a row needs tidying') END` : 'random() >= 0';
  const members = all.map((_, index) => `v${index}: v${index}`).join(', ');
  const column = counter ?? 'guarded';
  const guarded = `SELECT {passed: ${passed}, ${members}} AS ${column} FROM (${typed})`;
  return `SELECT ${select} FROM (SELECT ${column}.* FROM (${guarded})) WHERE passed`;
}

/** Whether every row passes the view's check. If the query did not get as far as each line, they are read here. */
async function verify(view: View, session: Session, mayBeCounted: boolean): Promise<boolean> {
  if (!view.counter) return true;
  if ((await view.loaded?.confirmed) === false) return false;
  const count = async (sql: string): Promise<number> => Number((await session.all<{ n: bigint }>(sql))[0]?.n);
  if (!mayBeCounted || session.rowCounts.of(view.counter) !== view.findings.rows) {
    try {
      view.findings.rows = await count(`SELECT count(*) AS n FROM ${identifier(view.name)}`);
    } catch (error) {
      if (NOT_THE_FILE.test(messageOf(error))) throw error;
      return false;
    }
  }
  view.counter = undefined;
  return true;
}
