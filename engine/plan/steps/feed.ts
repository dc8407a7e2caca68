import { identifier } from '../../duckdb/sql-text.ts';
import { FanjoinError } from '../../errors.ts';
import { columnType, convertSql, javaScriptType } from '../../model/code-values.ts';
import type { Column } from '../../model/column.ts';
import type { Stage, StageInput } from '../../model/stage.ts';
import type { Step } from '../../model/step.ts';
import type { Lookalike, TableSummary } from '../../model/table.ts';
import { suggest } from '../../suggest.ts';
import { BindingMistake } from '../binding-mistake.ts';

const INPUT = 'input';

/** Rows on their way into a task, with each column of the type that steps see. */
export interface Feed {
  readonly label: string;
  readonly inputs: readonly StageInput[];
  /** Its columns are `c0`, `c1` and so on. */
  readonly sql: string;
  readonly columns: readonly Column[];
  readonly hasPath: boolean;
  readonly choices?: Stage['choices'];
  /** The types of the columns that hold numbers or times, yet come as text because no type is declared. */
  readonly undeclared: ReadonlyMap<string, string>;
  /** By column, why text that is really numbers must not be ordered. */
  readonly refusals: ReadonlyMap<string, string>;
}

/** What a mapper asks for. */
export interface Asked {
  readonly reads?: readonly string[];
  readonly path?: boolean;
}

interface FedColumn extends Column {
  readonly declared?: string;
  readonly lookalikes?: readonly Lookalike[];
}

/** A column is text unless its type is declared, so that what code sees never depends on the data. */
export function tableFeed(table: TableSummary, declared: readonly string[], { reads, path = false }: Asked): Feed {
  const names = new Set(declared.map((name) => name.toLowerCase()));
  const all = table.columns.map(({ name, type, lookalikes }) => ({
    name,
    type,
    lookalikes,
    declared: names.has(name.toLowerCase()) ? type : undefined,
  }));
  const columns = chosen(all, reads, table.name);
  // A column of that name hides the virtual one.
  const hasPath = path && !all.some(({ name }) => name.toLowerCase() === 'filename');
  const read = [...columns.map(({ name }) => name), ...(hasPath ? ['filename'] : [])];
  return feed(table.name, { table: table.name, columns: read, predicates: [], asWritten: true }, columns, hasPath);
}

export function stepFeed(step: Step, stage: Stage, { reads }: Asked): Feed {
  const declared = step.kind === 'sql' ? step.types : step.emits;
  for (const { name, type } of declared) {
    const actual = columnNamed(stage.columns, name, step.name).type;
    if (javaScriptType(type) !== javaScriptType(columnType(actual)) && type !== 'VARCHAR') {
      throw new FanjoinError(
        'job',
        `types.${name} of ${step.name} is ${type}, but its SQL gives ${actual}. Add a cast.`,
      );
    }
  }
  const all = stage.columns.map((column, at) => ({
    ...column,
    lookalikes: stage.inference?.[at]?.lookalikes,
    declared: declared.find(({ name }) => name === column.name)?.type,
  }));
  return feed(step.name, { stage: stage.id }, chosen(all, reads, step.name), false);
}

/** A reducer's share of each stage that shuffles to it, as one relation. */
export function partitionFeed(label: string, stages: readonly Stage[], columns: readonly Column[]): Feed {
  const select = columns.map(({ name }, at) => `${identifier(name)} AS c${at}`).join(', ');
  return {
    label,
    inputs: stages.map(({ id }, at) => ({ name: `${INPUT}${at}`, from: { stage: id }, spread: 'partition' })),
    sql: stages.map((_, at) => `SELECT ${select} FROM ${INPUT}${at}`).join(' UNION ALL '),
    columns,
    hasPath: false,
    undeclared: new Map(),
    refusals: new Map(),
  };
}

export function columnNamed<C extends Column>(columns: readonly C[], name: string, label: string): C {
  const column = columns.find((candidate) => candidate.name === name);
  if (column) return column;
  const names = columns.map((other) => other.name);
  const complaint = `There is no column "${name}" in ${label}.`;
  throw new BindingMistake(`${complaint} ${suggest(name, names)}`, complaint, [label]);
}

function chosen(columns: readonly FedColumn[], reads: Asked['reads'], label: string): readonly FedColumn[] {
  return reads?.length ? reads.map((name) => columnNamed(columns, name, label)) : columns;
}

function feed(label: string, from: StageInput['from'], fed: readonly FedColumn[], hasPath: boolean): Feed {
  const seenAs = ({ type, declared }: FedColumn): string =>
    declared && declared !== 'VARCHAR' ? columnType(type) : 'VARCHAR';
  const select = fed.map(
    (column, at) => `${convertSql(identifier(column.name), column.type, seenAs(column))} AS c${at}`,
  );
  // A table's times come as they were written, perhaps with no leading zero.
  const seenType = (type: string): string => (type === 'TIME' && 'table' in from ? type : columnType(type));
  const undeclared = fed.filter(({ type, declared }) => !declared && !/VARCHAR|BOOLEAN/.test(seenType(type)));
  const refusals = fed.flatMap(({ name, declared, lookalikes: [first] = [] }) =>
    first && !declared ? [[name, first.refusal] as const] : [],
  );
  return {
    label,
    inputs: [{ name: INPUT, from, spread: 'split' }],
    sql: `SELECT ${select.join(', ')}${hasPath ? ', filename AS path' : ''} FROM ${INPUT}`,
    columns: fed.map((column) => ({ name: column.name, type: seenAs(column) })),
    hasPath,
    undeclared: new Map(undeclared.map(({ name, type }) => [name, seenType(type)])),
    refusals: new Map(refusals),
  };
}
