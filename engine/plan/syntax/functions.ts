import { foldCase, isClass, type Node, nodesOf } from './tree.ts';

// What the planner knows of DuckDB's functions. A test holds these lists to DuckDB's own catalogue.

export function names(list: string): ReadonlySet<string> {
  return new Set(list.trim().split(/\s+/));
}

/** Aggregates whose value follows the order of the rows, unless the call has its own ORDER BY. */
export const ORDER_SENSITIVE = names(`
  arbitrary array_agg first group_concat json_group_array json_group_object json_group_structure last list listagg
  lttb string_agg variant_group_array variant_group_object`);

export const AGGREGATES = names(`${[...ORDER_SENSITIVE].join(' ')}
  any_value approx_count_distinct approx_quantile approx_top_k arg_max arg_max_null arg_max_nulls_last arg_min
  arg_min_null arg_min_nulls_last argmax argmin avg bit_and bit_or bit_xor bitstring_agg bool_and bool_or combine_aggr
  corr count count_if count_star countif covar_pop covar_samp decimal_average entropy favg fsum geomean geometric_mean
  histogram histogram_exact kahan_sum kurtosis kurtosis_pop mad max max_by mean median min min_by mode product quantile
  quantile_cont quantile_disc regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy
  regr_syy reservoir_quantile sem skewness stddev stddev_pop stddev_samp sum sum_no_overflow sumkahan var_pop var_samp
  variance wavg weighted_avg`);

/** They turn one row into many. */
export const EXPANDING = names('unnest unlist generate_subscripts regexp_split_to_table');

/** A second call may give another value. */
export const CHANCE = names(`
  random uuid uuidv4 uuidv7 gen_random_uuid setseed nextval currval setval txid_current current_connection_id
  current_transaction_id current_query_id current_query stats vector_type`);

/** No value makes these fail. Leaving one out costs only a little time. */
export const NEVER_FAILS = names(`
  ~~ !~~ ~~* !~~* || / concat contains starts_with ends_with prefix suffix substr substring left right lower upper trim
  ltrim rtrim length len replace split_part regexp_matches regexp_full_match nullif date_part year quarter month day hour
  struct_extract`);

/** An argument's name is part of the value. */
export const NAMING = names('struct_pack struct_insert struct_update union_value');

/** Table functions that reach nothing but their arguments. */
export const HARMLESS_TABLE_FUNCTIONS = names('range generate_series unnest repeat repeat_row json_each json_tree');

/** Words that call a function when no column has that name. */
export const VALUE_WORDS = names(`
  current_catalog current_date current_role current_schema current_time current_timestamp current_user localtime
  localtimestamp session_user user`);

export function calls(node: Node, functions: ReadonlySet<string>): boolean {
  return isClass(node, 'FUNCTION') && functions.has(foldCase(node.function_name));
}

export function usesChance(tree: unknown): boolean {
  return nodesOf(tree).some((node) => calls(node, CHANCE) || ('sample' in node && node.sample));
}
