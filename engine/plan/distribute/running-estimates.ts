import { type Estimate, estimate, estimateFrom, exactly, through } from '../algebra/estimate.ts';
import type { Field } from '../algebra/expression.ts';
import { equalTo } from '../algebra/join-order.ts';
import { childrenOf, type Rel } from '../algebra/relation.ts';

type Correction = (rows: Estimate) => Estimate;

/** Rows as they are known at one point of distributing a query: from the tables, and from the stages measured so far. */
export class RunningEstimates {
  readonly #corrections = new Map<Rel, Correction[]>();
  readonly #known = new Map<Rel, Estimate>();

  of(rel: Rel): Estimate {
    const rows = this.#known.get(rel) ?? this.#compute(rel);
    this.#known.set(rel, rows);
    return rows;
  }

  /** How many values a field has left: no more than the fewest rows that it, or one equal to it, has been among. */
  valuesOf(rel: Rel, field: Field): number {
    const keepsOnlyMatches = rel.kind === 'join' && (rel.type === 'inner' || rel.type === 'semi');
    const equals = keepsOnlyMatches ? equalTo(field, rel.conditions) : [field];
    const below = childrenOf(rel).flatMap((child) =>
      equals.filter((other) => child.fields.includes(other)).map((other) => this.valuesOf(child, other)),
    );
    return Math.min(this.of(rel).likely, ...below);
  }

  measured(rel: Rel, rows: number): void {
    this.#correct(rel, () => exactly(rows));
  }

  atMost(rel: Rel, limit: number): void {
    this.#correct(rel, (rows) => through(rows, (count) => Math.min(count, limit)));
  }

  scale(rel: Rel, factor: number): void {
    this.#correct(rel, ({ likely, most }) => ({ likely: Math.min(likely * factor, most), most }));
  }

  #compute(rel: Rel): Estimate {
    // What one use of a shared relation has measured must not change the plan of another, which does not wait for it.
    const rows = rel.kind === 'shared' ? estimate(rel) : estimateFrom(rel, (child) => this.of(child));
    return (this.#corrections.get(rel) ?? []).reduce((corrected, correct) => correct(corrected), rows);
  }

  #correct(rel: Rel, correction: Correction): void {
    this.#corrections.set(rel, [...(this.#corrections.get(rel) ?? []), correction]);
    this.#known.clear();
  }
}
