import { allOf, type Definition, derivedField, type Expression, type Field, sql } from '../algebra/expression.ts';
import type { AggregateCall } from '../algebra/relation.ts';

/** A value that can be computed over any share of a group's rows, and merged with those of the other shares. */
export interface Measure extends Definition {
  /** Over earlier values of `field`. It ignores NULL, and gives the same type again. */
  readonly merge: Expression;
}

/** An aggregate as measures, and the expression that gives its value from them. */
export interface PartialForm {
  readonly measures: readonly Measure[];
  readonly finish: Expression;
}

/** A repeated value changes nothing for these, with or without DISTINCT. */
export const IGNORES_REPEATS = ['min', 'max', 'bool_and', 'bool_or', 'bit_and', 'bit_or', 'any_value'];

/** The planner's own aggregate: how many different codes, from 1 up to its second argument, a group has. */
export const BITMAP_COUNT = 'bitmap count';

const MERGES_ITSELF = [...IGNORES_REPEATS, 'sum', 'bit_xor', 'product', 'fsum', 'kahan_sum', 'sumkahan'];
const ARG_EXTREME = /^(?:arg_?(min|max)|(min|max)_by)$/;
/** arg_max converts a key of any other type before it compares, so its choice may not be that of max. */
const RANKED_EXACTLY =
  /^(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT|FLOAT|DOUBLE|VARCHAR|DATE|TIMESTAMP( WITH TIME ZONE)?)$/;

const MOMENTS = 'STRUCT(count UBIGINT, mean DOUBLE, dsquared DOUBLE)';
const CO_MOMENTS = 'STRUCT(count UBIGINT, meanx DOUBLE, meany DOUBLE, co_moment DOUBLE)';
/** Aggregates over doubles whose inner state DuckDB can give as a struct, and take back. */
const STATES: Record<string, string> = {
  stddev: MOMENTS,
  stddev_pop: MOMENTS,
  stddev_samp: MOMENTS,
  variance: MOMENTS,
  var_pop: MOMENTS,
  var_samp: MOMENTS,
  sem: MOMENTS,
  covar_pop: CO_MOMENTS,
  covar_samp: CO_MOMENTS,
  corr: `STRUCT(cov_pop ${CO_MOMENTS}, dev_pop_x ${MOMENTS}, dev_pop_y ${MOMENTS})`,
};

/** Undefined if the aggregate has no partial form. A DISTINCT one is right only if no value is in two shares. */
export function partialFormOf(call: AggregateCall): PartialForm | undefined {
  const { name, field, args } = call;
  const [first, second] = args;
  const apply = (aggregate: string, values: readonly Expression[], ...more: Expression[]): Expression => {
    const conditions = [...(call.filter ? [call.filter] : []), ...more];
    const filter = conditions.length > 0 ? sql` FILTER (WHERE ${allOf(conditions)})` : '';
    return sql`${aggregate}(${call.distinct ? 'DISTINCT ' : ''}${values})${filter}`;
  };
  const measure = (role: string, type: string, expression: Expression, merge: (part: Field) => Expression): Measure => {
    const part = derivedField(field, role, type, args);
    return { field: part, expression, merge: sql`CAST(${merge(part)} AS ${type})` };
  };
  const added = (aggregate: string, type: string): Measure =>
    measure(aggregate, type, apply(aggregate, args), (part) => sql`sum(${part})`);
  const only = (one: Measure, finish = sql`${one.field}`): PartialForm => ({ measures: [one], finish });

  if (name === 'count' || name === 'count_star') {
    const count = added(name, field.type);
    return only(count, sql`coalesce(${count.field}, 0)`);
  }
  if (!first) return undefined;
  if (name === BITMAP_COUNT && second) {
    const bitmap = measure(
      'bitmap',
      'BIT',
      apply('bitstring_agg', [first, sql`1`, second]),
      (part) => sql`bit_or(${part})`,
    );
    return only(bitmap, sql`CAST(coalesce(bit_count(${bitmap.field}), 0) AS BIGINT)`);
  }
  if (name === 'count_if' || name === 'countif') return only(added(name, field.type));
  if (MERGES_ITSELF.includes(name) && !second) {
    return only(measure(name, field.type, apply(name, args), (part) => sql`${name}(${part})`));
  }
  const total = sumType(first.type);
  if ((name === 'avg' || name === 'mean') && total) {
    const [sum, count] = [added('sum', total), added('count', 'BIGINT')];
    return { measures: [sum, count], finish: average(sum.field, count.field) };
  }
  const extreme = ARG_EXTREME.exec(name)?.slice(1).join('');
  if (extreme && second && args.length === 2 && field.type === first.type && RANKED_EXACTLY.test(second.type)) {
    const best = apply(extreme, [second], sql`${first} IS NOT NULL`);
    const by = measure('by', second.type, best, (part) => sql`${extreme}(${part})`);
    const value = measure('value', field.type, apply(name, args), (part) => sql`${name}(${part}, ${by.field})`);
    return { measures: [value, by], finish: sql`${value.field}` };
  }
  const struct = STATES[name];
  if (!struct) return undefined;
  const state = (part: Field): Expression =>
    sql`to_aggregate_state(${part}, '${name}', [${args.map(() => "'DOUBLE'")}])`;
  const exported = sql`CAST(${apply(name, args)} EXPORT_STATE AS ${struct})`;
  const moments = measure('state', struct, exported, (part) => sql`combine_aggr(${state(part)})`);
  return only(moments, sql`finalize(${state(moments.field)})`);
}

function sumType(type: string): string | undefined {
  if (/^(U?(TINYINT|SMALLINT|INTEGER|BIGINT)|HUGEINT)$/.test(type)) return 'HUGEINT';
  if (type === 'FLOAT' || type === 'DOUBLE') return 'DOUBLE';
  return /^DECIMAL\(\d+,\d+\)$/.test(type) ? type.replace(/\d+/, '38') : undefined;
}

/** DuckDB divides exact sums with more precision than SQL offers, so it is given the division to do. */
function average(sum: Field, count: Field): Expression {
  if (sum.type === 'DOUBLE') return sql`(${sum} / ${count})`;
  const digits = sum.type === 'HUGEINT' ? sql`${sum}` : sql`replace(${sum}::VARCHAR, '.', '')::HUGEINT`;
  const state = sql`to_aggregate_state({'count': ${count}::UBIGINT, 'value': ${digits}}, 'avg', ['${sum.type}'])`;
  return sql`(CASE WHEN ${count} > 0 THEN finalize(${state}) END)`;
}
