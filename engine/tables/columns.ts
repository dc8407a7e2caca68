import { FanjoinError } from '../errors.ts';
import { columnKey, unusedName } from '../formats/column-names.ts';
import { parseType, ruleFor } from '../formats/values/rule.ts';
import { unifyTypes } from '../formats/values/unify.ts';
import type { Settings } from '../model/scan.ts';
import type { ColumnName, StoredColumn } from '../model/scan-report.ts';
import type { TableColumn } from '../model/table.ts';
import { formatCount } from '../units.ts';
import { show } from '../wording.ts';
import type { ColumnProfile } from './table.ts';

const MAX_COLUMNS = 10_000;

function keyIn(format: Settings['format'], name: string): string {
  if (format === 'csv') return columnKey(name);
  return format === 'parquet' ? name.toLowerCase() : name;
}

/** A folder may have the same key as a column of the files. */
function idOf({ key, inPath }: Pick<ColumnProfile, 'key' | 'inPath'>): string {
  return `${inPath ? 'folder' : 'file'} ${key}`;
}

/** A table's fields while files add to them. */
export class ColumnSet {
  readonly #settings: Settings;
  readonly #fields: Map<string, { -readonly [Key in keyof ColumnProfile]: ColumnProfile[Key] }>;
  readonly #names: Set<string>;
  /** The file that the first columns came from. */
  #origin: string | undefined;

  constructor(settings: Settings, fields: readonly ColumnProfile[] = []) {
    this.#settings = settings;
    this.#fields = new Map(structuredClone(fields).map((field) => [idOf(field), field]));
    this.#names = new Set(fields.map(({ name }) => name.toLowerCase()));
  }

  get(key: string): ColumnProfile | undefined {
    return this.#fields.get(idOf({ key }));
  }

  /** Adds a column that no file has shown. */
  addNamed(name: string): void {
    this.#addFields([{ name, key: keyIn(this.#settings.format, name) }]);
  }

  /** Adds a file's fields, by name. */
  addFile(path: string, fields: readonly StoredColumn[]): void {
    const { table, format, columns, header } = this.#settings;
    const known = [...this.#fields.values()].filter((field) => !field.inPath);
    const isHeaderless = format === 'csv' && header === false && !columns;
    const isStranger = isHeaderless
      ? fields.length !== known.length
      : format === 'csv' && !fields.some(({ key }) => this.get(key));
    if (known.length > 0 && fields.length > 0 && isStranger) {
      const names = (some: readonly ColumnName[]): string => show(some.map(({ name }) => name).join(', '));
      throw new FanjoinError(
        'data',
        `${path} has the columns ${names(fields)}, but ${this.#origin ?? 'the table'} has ${names(known)}.\nIf a file is not part of the table, narrow tables.${table}.path. If it has no header, set tables.${table}.columns.`,
      );
    }
    if (known.length === 0) this.#origin = path;
    this.#addFields(format.startsWith('json') && columns ? fields.filter(({ key }) => columns.includes(key)) : fields);
  }

  #addFields(fields: readonly StoredColumn[]): void {
    for (const { name, key, type } of fields) {
      // A file's own column wins over a folder of the same name.
      const folder = this.#fields.get(idOf({ key: name.toLowerCase(), inPath: true }));
      if (folder && this.#fields.delete(idOf(folder))) this.#names.delete(folder.key);
      const field = this.#fields.get(idOf({ key })) ?? this.#add({ name, key, declared: folder?.declared });
      if (type !== undefined) field.stored = unifyTypes(field.stored ?? type, type);
    }
  }

  /** The field for a `key=value` folder, unless the files have that column themselves. */
  addFolder(name: string): ColumnProfile | undefined {
    const key = name.toLowerCase();
    return (
      this.#fields.get(idOf({ key, inPath: true })) ??
      (this.#names.has(key) ? undefined : this.#add({ name, key, inPath: true }))
    );
  }

  /** Declares a column's type. False if there is no such column. */
  declare(name: string, type: string): boolean {
    const fields = [...this.#fields.values()];
    const field =
      fields.find((known) => known.name === name) ?? fields.find((known) => columnKey(known.name) === columnKey(name));
    if (field) field.declared = type;
    return field !== undefined;
  }

  /** The fields with the rules that now follow, those of folders last. */
  settle(): ColumnProfile[] {
    const fields = [...this.#fields.values()].map((field) => {
      const { stored, declared, evidence } = field;
      if (field.inPath && declared === undefined) return field;
      const rule =
        stored !== undefined && declared === undefined
          ? parseType(stored === '"NULL"' ? 'INTEGER' : stored)
          : ruleFor(evidence, declared);
      return { ...field, rule };
    });
    return this.#settings.verbatim
      ? fields
      : fields.sort((a, b) => Number(a.inPath ?? false) - Number(b.inPath ?? false));
  }

  #add(field: Pick<ColumnProfile, 'name' | 'key' | 'inPath' | 'declared'>): { stored?: string } & ColumnProfile {
    if (this.#fields.size === MAX_COLUMNS) {
      throw new FanjoinError(
        'data',
        `Table ${this.#settings.table} has more than the limit of ${formatCount(MAX_COLUMNS)} columns.`,
      );
    }
    const name = unusedName(field.name.replaceAll('\0', '') || `column${this.#fields.size}`, (candidate) =>
      this.#names.has(candidate.toLowerCase()),
    );
    const added = { ...field, name, evidence: {}, rule: ruleFor({}) };
    this.#names.add(name.toLowerCase());
    this.#fields.set(idOf(field), added);
    return added;
  }
}

export function isInferred({ declared, stored }: ColumnProfile): boolean {
  return declared === undefined && stored === undefined;
}

export function columnsOf(fields: readonly ColumnProfile[]): TableColumn[] {
  return fields.map((field) => {
    const { name, rule, width, distinct, evidence } = field;
    return { name, type: rule.type, inferred: isInferred(field), width, distinct, spoiler: evidence.spoiler };
  });
}
