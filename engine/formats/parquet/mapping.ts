import { identifier, literal } from '../../duckdb/sql-text.ts';
import { FanjoinError } from '../../errors.ts';
import type { MappedField, Overlay } from '../../model/overlay.ts';
import type { Element, Footer } from './footers.ts';

interface Node extends Element {
  readonly children: readonly Node[];
}

/** A file's columns as a table format sees them: by field id, or else by the names that they had. */
export class FileMapping {
  /** The file's own columns, which `cellOf` calls `f0`, `f1` and so on. */
  readonly columns: readonly Node[];
  readonly #path: string;
  readonly #values: NonNullable<Overlay['values']>;
  readonly #hasIds: boolean;

  constructor({ elements }: Footer, path: string, overlay: Overlay = {}) {
    this.columns = treeOf(elements.values()).children;
    this.#path = path;
    this.#values = overlay.values ?? {};
    this.#hasIds = elements.slice(1).some(({ id }) => id !== null);
  }

  /** -1 if the file lacks the field. */
  positionOf(field: MappedField, among = this.columns): number {
    const { id, storedAs } = field;
    if (id !== undefined && this.#hasIds) return among.findIndex((node) => node.id === id);
    if (!storedAs) {
      throw new FanjoinError('data', `${this.#path} has no field ids, and its table has no name mapping for it.`);
    }
    const exact = among.findIndex(({ name }) => storedAs.includes(name));
    if (exact >= 0 || id !== undefined) return exact;
    return among.findIndex(({ name }) => storedAs.some((stored) => stored.toLowerCase() === name.toLowerCase()));
  }

  /** SQL for a column, of the field's own type. */
  cellOf(field: MappedField): string {
    const position = this.positionOf(field);
    return this.#valueOf(field, this.columns[position], `f${position}`, 0);
  }

  #valueOf(field: MappedField, node: Node | undefined, value: string, depth: number): string {
    if (!node) {
      const ofPartition = field.id === undefined ? undefined : this.#values[field.id];
      const text = ofPartition === undefined ? (field.initial ?? null) : ofPartition;
      return `CAST(${text === null ? 'NULL' : literal(text)} AS ${field.type})`;
    }
    if (field.children) return `CAST(${this.#rebuilt(field, node, value, depth)} AS ${field.type})`;
    // A cast would spell out the bytes of text that its writer did not mark as such.
    if (node.type === 'BLOB' && field.type === 'VARCHAR') return `decode(${value})`;
    return node.type === field.type && depth === 0 ? value : `CAST(${value} AS ${field.type})`;
  }

  /** A cast matches members by name, and a name may since have passed to another member. */
  #rebuilt({ type, children = [] }: MappedField, node: Node, value: string, depth: number): string {
    const [first, second] = children as [MappedField, MappedField];
    const item = `item${depth}`;
    const inner = (field: MappedField, child: Node | undefined, sql: string): string =>
      this.#valueOf(field, child, sql, depth + 1);
    if (type.endsWith(']')) return `list_transform(${value}, lambda ${item}: ${inner(first, elementOf(node), item)})`;
    if (type.startsWith('MAP(')) {
      const [keys, values] = node.children[0]?.children ?? [];
      const entry = `{key: ${inner(first, keys, `${item}.key`)}, value: ${inner(second, values, `${item}.value`)}}`;
      return `map_from_entries(list_transform(map_entries(${value}), lambda ${item}: ${entry}))`;
    }
    const members = children.map((child) => {
      const position = this.positionOf(child, node.children);
      const member = inner(child, node.children[position], `struct_extract_at(${value}, ${position + 1})`);
      return `${identifier(child.name)} := ${member}`;
    });
    return `CASE WHEN ${value} IS NOT NULL THEN struct_pack(${members.join(', ')}) END`;
  }
}

function treeOf(elements: Iterator<Element>): Node {
  const element: Element = elements.next().value;
  return { ...element, children: Array.from({ length: element.childCount }, () => treeOf(elements)) };
}

/** Older writers leave out the group between a list and its element, or the list's own group too. */
function elementOf(list: Node): Node {
  const repeated = list.annotation === 'LIST' ? (list.children[0] as Node) : list;
  const isWrapper = repeated !== list && repeated.childCount === 1 && !/^array$|_tuple$/.test(repeated.name);
  return isWrapper ? (repeated.children[0] as Node) : repeated;
}
