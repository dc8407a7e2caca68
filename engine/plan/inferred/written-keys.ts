import { FanjoinError } from '../../errors.ts';
import { parseType } from '../../formats/values/rule.ts';
import type { Rule } from '../../model/rule.ts';
import type { Inference } from '../../model/table.ts';
import { isNumber } from '../algebra/expression.ts';
import { names } from '../syntax/functions.ts';
import type { Expr } from '../syntax/nodes.ts';
import { isClass, isQueryNode, isType, type Node, nodesOf, sameName } from '../syntax/tree.ts';
import {
  type Comparison,
  comparesOrder,
  comparisonsIn,
  containerOf,
  functionOf,
  isCastToText,
  membersTakenBy,
  namedBy,
  passedOnBy,
  reachedFrom,
} from './flow.ts';
import type { Lineage, Origin } from './lineage.ts';

const GIVING_TEXT = names(`
  || ->> concat concat_ws format printf upper lower ucase lcase trim ltrim rtrim lpad rpad left right substr substring
  replace translate regexp_replace regexp_extract split_part string_split str_split split regexp_split_to_array
  regexp_split_to_table reverse repeat strip_accents nfc_normalize strftime md5 sha1 sha256 hex json_extract_string
  parse_filename string_agg url_decode url_encode chr to_hex base64 array_to_string`);

type Column = Origin['column'];

/**
 * Ids that happen to be all numbers in one file are still text. DuckDB would match 7 with '007' and fail on 'A7', and a
 * cast would print 250 as 250.0. So a column of inferred numbers that a query matches with text is read as it was
 * written, and made a number again wherever the query uses it as one.
 */
export class WrittenKeys {
  /** The columns to read as text. */
  readonly columns = new Map<Column, Origin>();
  readonly #lineage: Lineage;
  /** Where text will do. */
  readonly #kept = new Set<Node>();

  constructor(lineage: Lineage) {
    this.#lineage = lineage;
    const written = nodesOf(lineage.tree).flatMap((node) => comparisonsIn(node, lineage));
    const keys = [...written, ...lineage.implied].filter((pair) => this.#isKey(pair));
    for (const { left, right } of keys) this.#readAsWritten([left, right]);
    for (const values of lineage.united) if (values.some((value) => this.#isText(value))) this.#readAsWritten(values);
    if (this.columns.size === 0) return;
    this.#spread([...lineage.united, ...lineage.implied.map(({ left, right }) => [left, right])]);

    for (const node of nodesOf(lineage.tree)) for (const part of indifferentParts(node)) this.#kept.add(part);
    for (const node of nodesOf(lineage.tree) as Expr[]) {
      const choices = node.type === 'OPERATOR_COALESCE' || node.class === 'CASE' ? passedOnBy(node, lineage) : [];
      if (choices.some((choice) => this.#isText(choice))) for (const choice of choices) this.#kept.add(choice);
    }
    // What a subquery selects is needed as a number if IN compares it with one.
    for (const { right } of written) this.#kept.delete(right);
    for (const { left, right } of keys) this.#kept.add(left).add(right);
  }

  /** The columns that a value comes from, if it is only ever one of theirs. */
  originsOf(value: Expr): Origin[] | undefined {
    const ends = this.#endsOf(value);
    const origins = ends.flatMap((end) => this.#writtenAt(end) ?? []);
    if (origins.length === 0 || ends.some((end) => this.#isText(end))) return undefined;
    // Several columns of COLUMNS(…), or other numbers in a UNION, cannot be converted along with it.
    if (origins.length < ends.length) throw cannotConvert(origins);
    return origins;
  }

  /** The same, if this is a place where the query uses them as numbers. */
  numbersAt(node: Node): Origin[] | undefined {
    const isName = this.#lineage.meanings.has(node) || isClass(node, 'SUBQUERY');
    return isName && !this.#kept.has(node) ? this.originsOf(node as Expr) : undefined;
  }

  /** For a later step, the inferred numbers that a value is another name for. */
  numbersPassedOnBy(value: Expr): Inference {
    const origins = this.#isText(value) ? [] : this.#numbersIn(value);
    const [first] = origins;
    if (!first) return {};
    return { inferredFrom: sourceOf(first), digits: Math.max(...origins.map(({ column }) => column.digits ?? 0)) };
  }

  #isKey(pair: Comparison): boolean {
    if (comparesOrder(pair)) return false;
    const { left, right } = pair;
    const meetsText = (own: Expr, other: Expr): boolean =>
      this.#numbersIn(own).length > 0 && this.#isText(other) && (other.class !== 'CONSTANT' || this.#isText(own));
    return (meetsText(left, right) || meetsText(right, left)) && !this.#areOfOneRow(left, right);
  }

  /** Two columns of one row are not a key. */
  #areOfOneRow(...values: readonly Expr[]): boolean {
    const { meanings } = this.#lineage;
    const mentions = new Set(values.map((value) => meanings.get(value)?.from));
    const tables = new Set(
      values.flatMap((value) => this.#endsOf(value).map((end) => meanings.get(end)?.origin?.table)),
    );
    return mentions.size === 1 && !mentions.has(undefined) && tables.size === 1;
  }

  #readAsWritten(values: readonly Expr[]): void {
    for (const origin of values.flatMap((value) => this.#numbersIn(value))) {
      if (origin.column.inferredFrom) throw alreadyConverted(origin);
      this.columns.set(origin.column, origin);
    }
  }

  /** There is no place for a cast in USING or UNION, so what they pair with a written column is read as written too. */
  #spread(groups: readonly (readonly Expr[])[]): void {
    const { size } = this.columns;
    for (const values of groups) {
      if (values.some((value) => this.#endsOf(value).some((end) => this.#writtenAt(end)))) this.#readAsWritten(values);
    }
    if (this.columns.size > size) this.#spread(groups);
  }

  #writtenAt(end: Expr): Origin | undefined {
    const origin = this.#lineage.meanings.get(end)?.origin;
    return origin && this.columns.get(origin.column);
  }

  /** The columns and computations that a value is another name for. */
  #endsOf(value: Expr): Expr[] {
    const next = (node: Expr): readonly Expr[] => namedBy(node, this.#lineage);
    const isNull = (node: Expr): boolean => node.class === 'CONSTANT' && node.literal.kind === 'NULL_LITERAL';
    return reachedFrom(value, next).filter((node) => next(node).length === 0 && !isNull(node));
  }

  /** A cast to text hides how a table's numbers were written. Of an earlier step's, it is all that there is to go by. */
  #numbersIn(value: Expr): Origin[] {
    const lineage = this.#lineage;
    const originsBy = (next: (node: Expr) => readonly Expr[]): Origin[] =>
      reachedFrom(value, next)
        .flatMap((node) => lineage.meanings.get(node)?.origin ?? [])
        .filter(({ column }) => isNumber(column.type));
    const ofTables = originsBy((node) => (isCastToText(node) ? [node.child] : namedBy(node, lineage)));
    const ofSteps = originsBy((node) => namedBy(node, lineage));
    return [
      ...ofTables.filter(({ column }) => column.inferred),
      ...ofSteps.filter(({ column }) => column.inferredFrom),
    ];
  }

  #isText(value: Expr): boolean {
    const passed = reachedFrom(value, (node) => [...passedOnBy(node, this.#lineage), ...containerOf(node)]);
    const members = passed.flatMap((node) => membersTakenBy(node, this.#lineage));
    return passed.some((node) => {
      const origin = this.#lineage.meanings.get(node)?.origin;
      if (origin) return holdsText(parseType(origin.column.type), members);
      const isString = node.class === 'CONSTANT' && node.literal.kind === 'STRING';
      return isString || isCastToText(node) || GIVING_TEXT.has(functionOf(node));
    });
  }
}

/** Whether a type is text, or these members of it are. */
function holdsText({ kind, items, members }: Rule, taken: readonly string[]): boolean {
  if (items) return holdsText(items, taken);
  if (!members) return kind === 'text';
  return members.some(([key, member]) => taken.some((name) => sameName(name, key)) && holdsText(member, taken));
}

function sourceOf({ table, column }: Origin): NonNullable<Inference['inferredFrom']> {
  return column.inferredFrom ?? { table, name: column.name };
}

function alreadyConverted(origin: Origin): FanjoinError {
  const { table, name } = sourceOf(origin);
  return new FanjoinError(
    'job',
    `The key ${origin.column.name} meets text, but the step ${origin.table} has made it a number, which may have changed its spelling.\nSet tables.${table}.types: { ${name}: VARCHAR } to compare it as written, or cast one side.`,
  );
}

export function cannotConvert([origin]: readonly Origin[]): FanjoinError {
  const { table, column } = origin as Origin;
  return new FanjoinError(
    'job',
    `The key ${column.name} is a number in one table and text in the other, and the query also needs it as a number.\nSet tables.${table}.types: { ${column.name}: VARCHAR }, and cast it where it is a number.`,
  );
}

/** The expressions of a node that are only passed on, or told apart. */
function indifferentParts(node: Node): readonly Node[] {
  if (isType(node, 'SELECT_NODE')) return [...node.select_list, ...node.group_expressions];
  if (isType(node, 'PIVOT')) return nodesOf(node.pivots, isQueryNode);
  if (isClass(node, 'WINDOW')) return node.partitions;
  if (isClass(node, 'STAR')) return node.replace_list.map(({ value }) => value);
  if (isClass(node, 'OPERATOR') && node.type === 'GROUPING_FUNCTION') return node.children;
  if (isCastToText(node)) return [node.child];
  return 'distinct_on_targets' in node ? (node.distinct_on_targets as Expr[]) : [];
}
