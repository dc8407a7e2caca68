import { identifier, literal } from '../../duckdb/sql-text.ts';
import { type KeyValues, MOST_KEY_ROWS } from '../../model/stage.ts';
import type { Predicate } from '../../model/table.ts';
import { asField, type Equality, type Field } from '../algebra/expression.ts';
import type { Rel, TableMention } from '../algebra/relation.ts';
import { type Fragment, noting } from './fragment.ts';
import type { Output, Stages } from './stages.ts';

/** Types whose values come back from their text as they were. */
const PRINTS_EXACTLY = /^(U?(TINYINT|SMALLINT|INTEGER|BIGINT)|DECIMAL\(\d+,\d+\)|DATE|TIMESTAMP|VARCHAR)$/;

/** A table whose files are sorted or partitioned by a column, which is wanted only where it equals `key`. */
export interface KeyBound {
  readonly table: TableMention;
  readonly column: Field;
  readonly key: Field;
}

/** Each of the `keys` has a field of `rel` on its left. */
export function keyBoundsOf({ rel, keys }: { readonly rel: Rel; readonly keys: readonly Equality[] }): KeyBound[] {
  const table = rel.kind === 'filter' ? rel.input : rel;
  if (table.kind !== 'table') return [];
  return keys.flatMap(({ left, right }) => {
    const [column, key] = [asField(left), asField(right)];
    if (!column || key?.type !== column.type || !PRINTS_EXACTLY.test(key.type)) return [];
    const { columns, writtenKeys = [] } = table.source;
    const isThis = ({ name }: { name: string }): boolean => name === column.name;
    return columns.find(isThis)?.clustered && !writtenKeys.some(isThis) ? { table, column, key } : [];
  });
}

/** The same rows where they match `source`, which the fragment's stage must read, from fewer files and row groups. */
export function withKeyBounds(rows: Fragment, bounds: readonly KeyBound[], source: Output, stages: Stages): Fragment {
  if (bounds.length === 0 || stages.measure(source).rows > MOST_KEY_ROWS) return rows;
  const reasons: string[] = [];
  const inputs = rows.inputs.map((input) => {
    const own = bounds.filter(({ table }) => table.view === input.name);
    if (!('table' in input.from) || own.length === 0) return input;
    const found = own.flatMap(({ table, column, key }) => {
      reasons.push(
        `The parts of ${table.source.name} that have no wanted ${column.name} are skipped, since it is stored by that.`,
      );
      const values = stages.valuesOf(source, key);
      return values ? predicatesOn(column, values) : [];
    });
    return { ...input, from: { ...input.from, predicates: [...input.from.predicates, ...found] } };
  });
  return reasons.length === 0 ? rows : { ...noting(rows, { reasons }), inputs };
}

function predicatesOn({ name, type }: Field, values: KeyValues): Predicate[] {
  const compare = (operator: '=' | '>=' | '<=', texts: readonly string[]): Predicate => {
    const constants = texts.length > 0 ? texts.map((text) => `CAST(${literal(text)} AS ${type})`) : ['NULL'];
    const sql = `(${identifier(name)} ${operator === '=' ? 'IN' : operator} (${constants.join(', ')}))`;
    return { sql, columns: [name], comparison: { operator, values: constants } };
  };
  if ('all' in values) return [compare('=', values.all)];
  return [compare('>=', [values.least]), compare('<=', [values.greatest])];
}
