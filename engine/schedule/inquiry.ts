// Columns and types are guessed from a sample, so a query that does not bind may still be right. Before the mistake is
// reported, an inquiry reads whatever could cure it. What its tasks learn makes the job be planned again.
import { digest } from '../digest.ts';
import { known } from '../errors.ts';
import { formatOf } from '../formats/registry.ts';
import type { Stage } from '../model/stage.ts';
import { BindingMistake } from '../plan/index.ts';
import { describeSnapshot, learn, SAMPLED_FILES, type Table } from '../tables/index.ts';
import type { Head } from './head.ts';
import { type JobPlan, planJob } from './job-plan.ts';
import type { Ledger, RunContext } from './ledger.ts';

/** What a column with no value at all may be taken for, whichever the query needs. */
const TYPES_OF_EMPTY_COLUMNS = ['BIGINT', 'TIMESTAMP', 'BOOLEAN', 'VARCHAR[]'];
const MOST_ASSUMPTIONS = 200;

type Profile = Table['profiles'][number];

/** The job's plan or, while data that could cure a mistake in it is unread, the plan of an inquiry. */
export async function planOrInquire(context: RunContext): Promise<JobPlan> {
  const { ledger } = context;
  const { head } = ledger;
  const attempt = (tables: Head['tables']): Promise<JobPlan | BindingMistake> =>
    planJob(tables, context).catch((error: unknown) =>
      error instanceof BindingMistake ? error : Promise.reject(error),
    );
  const mistake = await attempt(head.tables);
  if (!(mistake instanceof BindingMistake)) return mistake;

  if (await rewrapTable(mistake, context)) return planOrInquire(context);

  const stages = (await inquiries(mistake, ledger)).filter(({ id }) => !head.sizes[id]);
  if (stages[0])
    return { stages, result: { stage: stages[0].id }, outputs: [], awaits: [], inquiresInto: mistake.message };

  let assumptions = 0;
  const withEmptyColumnsTyped = async (tables: Head['tables'], found: BindingMistake): Promise<boolean> => {
    const [table, column] = emptyColumnAt(found, tables) ?? [];
    if (!table || !column) return false;
    for (const type of TYPES_OF_EMPTY_COLUMNS) {
      if (++assumptions > MOST_ASSUMPTIONS) break;
      const assumed = { ...tables, [table.name]: assumeType(table, column.name, type) };
      const next = await attempt(assumed);
      if (!(next instanceof BindingMistake)) Object.assign(head.tables, assumed);
      if (!(next instanceof BindingMistake) || (await withEmptyColumnsTyped(assumed, next))) return true;
    }
    return false;
  };
  if (await withEmptyColumnsTyped(head.tables, mistake)) return planOrInquire(context);
  throw mistake;
}

/** If a log was recognised, and the query wants the column that its rows come in, reads it as the plainer format. */
async function rewrapTable(mistake: BindingMistake, context: RunContext): Promise<boolean> {
  const { ledger } = context;
  const { tables, request } = ledger.head;
  for (const [name, spec] of Object.entries(request.job.tables)) {
    const { settings, profiles } = known(tables[name]);
    const { unwraps, refines: format } = formatOf(settings);
    if (spec.format || !unwraps || !mistake.mentions(name) || !mistake.lacks(unwraps)) continue;
    const pathColumns = profiles.flatMap((one) => (one.onlyInPath ? { name: one.name, type: one.rule.type } : []));
    const found = { snapshot: await ledger.snapshot(name), skipped: [], pathColumns };
    tables[name] = await describeSnapshot(name, { ...spec, format }, found, context);
    return true;
  }
  return false;
}

async function inquiries(mistake: BindingMistake, ledger: Ledger): Promise<Stage[]> {
  const stages: Stage[] = [];
  for (const table of Object.values(ledger.head.tables).filter(({ name }) => mistake.mentions(name))) {
    const { files, schema } = await ledger.snapshot(table.name);
    const hasUnseenFiles = files.length > SAMPLED_FILES && !schema && !table.settings.columns;
    const columns = columnsToRead(mistake, table, hasUnseenFiles).map(({ name }) => name);
    if (columns.length > 0) stages.push(readingStage(table.name, columns));
  }
  return stages;
}

/** None if no row that the sample missed could cure the mistake. */
function columnsToRead(mistake: BindingMistake, table: Table, hasUnseenFiles: boolean): Profile[] {
  const inFiles = table.profiles.filter(({ inPath }) => !inPath);
  const mentioned = inFiles.filter(({ name }) => mistake.mentions(name));
  // Only a task that reads every known key notices another, but any task reports its files' headers or schemas.
  if (mistake.lacksName && table.hasRareKeys) return inFiles;
  if (mistake.lacksName) return hasUnseenFiles ? inFiles.slice(0, 1) : [];
  const isSuspect = ({ rule, declared, stored }: Profile): boolean => {
    if (declared !== undefined || rule.kind === 'text' || (stored !== undefined && !hasUnseenFiles)) return false;
    return mistake.complaint.includes(rule.type) || rule.kind === 'struct' || rule.kind === 'list';
  };
  // All that may need a type, so that one reading serves for every mistake of the query.
  return mentioned.some(isSuspect) ? mentioned.filter(({ declared }) => declared === undefined) : [];
}

function readingStage(table: string, columns: readonly string[]): Stage {
  return {
    id: digest(['inquiry', table, columns]),
    title: `read all of ${table}, since the query does not fit its first rows`,
    reasons: [],
    inputs: [{ name: 'rows', from: { table, columns, predicates: [] }, spread: 'split' }],
    work: { kind: 'sql', sql: 'SELECT count(*) AS n FROM rows' },
    columns: [{ name: 'n', type: 'BIGINT' }],
    estimatedBytes: 0,
  };
}

function assumeType(table: Table, column: string, declared: string): Table {
  const profiles = table.profiles.map((profile) => (profile.name === column ? { ...profile, declared } : profile));
  return learn({ ...table, profiles }, []);
}

/** A column with no value that the mistake may be about: one where it stands, or else any that the query names. */
function emptyColumnAt(mistake: BindingMistake, tables: Head['tables']): readonly [Table, Profile] | undefined {
  const empty = Object.values(tables).flatMap((table) =>
    table.profiles
      .filter(({ name, rule }) => rule.kind === 'unseen' && mistake.mentions(table.name) && mistake.mentions(name))
      .map((column) => [table, column] as const),
  );
  if (!mistake.complaint.includes('VARCHAR')) return undefined;
  return empty.find(([, { name }]) => mistake.standsAt(name)) ?? empty[0];
}
