import { known } from '../../errors.ts';
import { type Condition, type Definition, type Expression, ref, usesOnly } from '../algebra/expression.ts';
import { lenient } from '../algebra/pushdown.ts';
import { childrenOf, extend, filter, type Join, join, type Rel } from '../algebra/relation.ts';
import type { JoinSeen } from './join.ts';

/** Repeats an operator on other rows, as far as they have the fields for it. It never multiplies them. */
export type Clause = (rows: Rel) => Rel;

/**
 * For each of the user's joins, the clauses that its rows meet on their way to the result, nearest first: the
 * conditions of WHERE, also of the queries around it, and the computed columns and subqueries that those use. Applied
 * to a join's left side, they leave the rows that the query is about.
 */
export function clausesAbove(roots: readonly Rel[], joins: readonly JoinSeen[]): Map<JoinSeen, Clause[]> {
  const byResult = new Map(joins.map((seen) => [seen.result, seen]));
  const found = new Map<JoinSeen, Clause[]>();
  const visited = new Set<Rel>();
  const visit = (rel: Rel, above: Clause[]): void => {
    if (visited.has(rel)) return;
    visited.add(rel);
    const seen = byResult.get(rel);
    if (!seen) {
      for (const [position, child] of childrenOf(rel).entries()) visit(child, reaching(rel, position, above));
      return;
    }
    found.set(seen, above);
    // Of a side that is padded with NULLs, WHERE may mean the padding.
    visit(seen.left, seen.kind === 'right' || seen.kind === 'full' ? [] : above);
    visit(seen.right, seen.kind === 'right' || seen.kind === 'inner' ? above : []);
  };
  for (const root of roots) visit(root, []);
  return found;
}

export function applyClauses(clauses: readonly Clause[], rows: Rel): Rel {
  return clauses.reduce((rel, clause) => clause(rel), rows);
}

/** The clauses that bear on a node's child. */
function reaching(rel: Rel, child: number, above: Clause[]): Clause[] {
  switch (rel.kind) {
    case 'filter':
      return [filtering(rel.conditions), ...above];
    case 'extend':
      return [extending(rel.definitions.filter(({ field }) => !rel.expanding.includes(field))), ...above];
    case 'union': {
      const own = known(rel.branches[child]).fields;
      return [extending(rel.fields.map((field, at) => ({ field, expression: ref(known(own[at])) }))), ...above];
    }
    case 'join':
      // It is none of the user's, so it stands for a subquery.
      return child === 0 ? [joining(rel), ...above] : [];
    case 'aggregate':
      return rel.sets ? [] : above;
    case 'window':
    case 'sort':
      return above;
    default:
      return [];
  }
}

function isRepeatable(expression: Expression, rows: Rel): boolean {
  return !expression.volatile && usesOnly(expression, rows.fields);
}

function filtering(conditions: readonly Condition[]): Clause {
  // The join may drop the rows on which a condition would fail.
  const safe = conditions.flatMap((condition) => (condition.fallible ? lenient(condition) : condition));
  return (rows) =>
    filter(
      rows,
      safe.filter((condition) => isRepeatable(condition, rows)),
    );
}

function extending(definitions: readonly Definition[]): Clause {
  return (rows) =>
    extend(
      rows,
      definitions.filter(({ expression }) => isRepeatable(expression, rows)),
    );
}

function joining({ type, right, conditions, mark }: Join): Clause {
  return (rows) => {
    const both = join('inner', rows, right, []);
    const isPossible = conditions.every((condition) => isRepeatable(condition, both));
    return isPossible ? join(type, rows, right, conditions, mark) : rows;
  };
}
