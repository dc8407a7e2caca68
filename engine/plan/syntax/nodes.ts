/** DuckDB's syntax tree as `json_serialize_sql` writes it. Only the members that the planner reads are declared. */

interface Located {
  /** In bytes from the start of the SQL. */
  readonly query_location?: number;
  readonly query_location_length?: number;
}

export type Expr = Located & { readonly type: string; readonly alias?: string } & Readonly<
    | { class: 'COLUMN_REF'; column_names: readonly string[] }
    | { class: 'CONSTANT'; literal: { kind: string; text: string } }
    | { class: 'PARAMETER'; identifier: string }
    | { class: 'CAST'; child: Expr; type_expr: { type_name?: string }; try_cast?: boolean }
    | { class: 'COMPARISON'; left: Expr; right: Expr }
    | { class: 'BETWEEN'; input: Expr; lower: Expr; upper: Expr }
    | { class: 'CASE'; case_checks: readonly { then_expr: Expr }[]; else_expr: Expr }
    | { class: 'CONJUNCTION'; children: readonly Expr[] }
    | { class: 'OPERATOR'; children: readonly Expr[] }
    | { class: 'LAMBDA'; lhs: Expr; expr: Expr; syntax_type: string }
    | { class: 'COLLATE' }
    | { class: 'POSITIONAL_REFERENCE'; index: number }
    | { class: 'SUBQUERY'; subquery_type: string; subquery: { node: QueryNode }; child: Expr; comparison_type: string }
    | FunctionCall
    | WindowCall
    | Star
    // Not DuckDB's: a name that the binder has resolved.
    | { class: 'FIELD'; id: string }
  >;

interface Call {
  function_name: string;
  /** The name after any prefix: a schema, or the first argument as in `name.lower()`. */
  qualified_name: { path: readonly string[] };
  arguments: readonly { name: string; expression: Expr }[];
}

interface FunctionCall extends Call {
  class: 'FUNCTION';
  filter?: Expr | null;
  order_bys: { type: 'ORDER_MODIFIER'; orders: readonly Order[] };
  distinct?: boolean;
  export_state?: boolean;
}

interface WindowCall extends Call {
  class: 'WINDOW';
  partitions: readonly Expr[];
  orders: readonly Order[];
  start: string;
  end: string;
}

interface Star {
  class: 'STAR';
  relation_name: string;
  /** It is `COLUMNS(…)`. */
  columns: boolean;
  expr?: Expr | null;
  exclude_list: readonly string[];
  qualified_exclude_list: readonly QualifiedColumn[];
  replace_list: readonly { key: string; value: Expr }[];
  rename_list: readonly { key: QualifiedColumn; value: string }[];
}

export interface QualifiedColumn {
  readonly table?: string;
  readonly column: string;
}

export interface Order {
  readonly type: string;
  readonly null_order: string;
  readonly expression: Expr;
}

export type TableRef = Located & { readonly alias: string; readonly sample?: object | null } & Readonly<
    | {
        type: 'BASE_TABLE';
        table_name: string;
        qualified_name: { path: readonly string[] };
        column_name_alias: readonly string[];
        at_clause?: object | null;
      }
    | { type: 'SUBQUERY'; subquery: { node: QueryNode }; column_name_alias: readonly string[] }
    | {
        type: 'TABLE_FUNCTION';
        function: Expr & { class: 'FUNCTION' };
        column_name_alias: readonly string[];
        with_ordinality: string;
      }
    | {
        type: 'JOIN';
        left: TableRef;
        right: TableRef;
        join_type: string;
        ref_type: string;
        condition: Expr | null;
        using_columns: readonly string[];
      }
    | { type: 'SHOW_REF'; query: QueryNode | null }
    | {
        type: 'PIVOT';
        source: TableRef;
        aggregates: readonly Expr[];
        pivots: readonly object[];
        unpivot_names: readonly string[];
      }
    | { type: 'EXPRESSION_LIST'; values: readonly (readonly Expr[])[] }
    | { type: 'EMPTY' }
  >;

export type Modifier = Readonly<
  | { type: 'DISTINCT_MODIFIER'; distinct_on_targets: readonly Expr[] }
  | { type: 'ORDER_MODIFIER'; orders: readonly Order[] }
  | { type: 'LIMIT_MODIFIER'; limit: Expr | null; offset: Expr | null; limit_type: string }
>;

export interface Cte {
  readonly key: string;
  readonly value: { readonly aliases: readonly string[]; readonly query_node: QueryNode };
}

interface Common {
  readonly modifiers: readonly Modifier[];
  readonly cte_map: { readonly map: readonly Cte[] };
}

export interface SelectNode extends Common {
  readonly type: 'SELECT_NODE';
  readonly select_list: readonly Expr[];
  readonly from_table: TableRef;
  readonly where_clause?: Expr | null;
  readonly group_expressions: readonly Expr[];
  readonly group_sets: readonly (readonly number[])[];
  readonly aggregate_handling: string;
  readonly having?: Expr | null;
  readonly qualify?: Expr | null;
  readonly sample?: object | null;
}

export interface SetOperationNode extends Common {
  readonly type: 'SET_OPERATION_NODE';
  readonly setop_type: 'UNION' | 'UNION_BY_NAME' | 'INTERSECT' | 'EXCEPT';
  readonly setop_all: boolean;
  readonly children: readonly QueryNode[];
}

export interface RecursiveNode extends Common {
  readonly type: 'RECURSIVE_CTE_NODE';
  readonly cte_name: string;
  readonly aliases: readonly string[];
  readonly left: QueryNode;
  readonly right: QueryNode;
}

export type QueryNode = SelectNode | SetOperationNode | RecursiveNode;
