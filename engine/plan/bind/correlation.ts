import { type Condition, castTo, equal, type Field, fieldsOf, ref, unique } from '../algebra/expression.ts';
import { keysBetween } from '../algebra/relation.ts';
import { Unsupported } from '../unsupported.ts';
import type { Block } from './block.ts';

/** The conditions of a subquery's WHERE that use the query around it. They are lifted out to become a join's. */
export class Correlation {
  conditions: readonly Condition[];
  readonly #block: Block;

  constructor(conditions: readonly Condition[], block: Block) {
    this.conditions = conditions;
    this.#block = block;
  }

  get exists(): boolean {
    return this.conditions.length > 0;
  }

  /**
   * The inner side of each condition, as fields. A subquery that groups, ranks or limits its rows gives each outer row
   * the right answer if it does so for each value of these apart. That holds only if all are equalities.
   */
  keys(): Field[] {
    const inner = this.#block.rel.fields;
    const outer = fieldsOf(...this.conditions).filter((field) => !inner.includes(field));
    const keys: Field[] = [];
    this.conditions = this.conditions.map((condition) => {
      if (fieldsOf(condition).every((field) => outer.includes(field)) && !condition.volatile) return condition;
      const [equality] = keysBetween(outer, inner, [condition]);
      if (!equality) throw new Unsupported('a subquery that is correlated by more than equalities');
      const key = this.#block.add('key', castTo(equality.right, equality.type), equality.type);
      keys.push(key);
      return equal({ ...equality, right: ref(key) });
    });
    return unique(keys);
  }
}
