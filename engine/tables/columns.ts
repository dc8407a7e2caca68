import { FanjoinError } from '../errors.ts';
import { columnKey, unusedName } from '../formats/column-names.ts';
import { parseType, ruleFor } from '../formats/values/rule.ts';
import { hasDecimalComma } from '../formats/values/types/number.ts';
import { unifyTypes } from '../formats/values/unify.ts';
import type { Settings } from '../model/scan.ts';
import type { ColumnName, StoredColumn } from '../model/scan-report.ts';
import type { TableColumn } from '../model/table.ts';
import { formatCount } from '../units.ts';
import { show } from '../wording.ts';
import { lookalikesIn } from './lookalikes.ts';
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

type Draft = { -readonly [Key in keyof ColumnProfile]: ColumnProfile[Key] };

/** A table's fields while files add to them. */
export class ColumnSet {
  readonly #settings: Settings;
  readonly #fields: Map<string, Draft>;
  /** The same, by lower-case name. */
  readonly #names: Map<string, Draft>;
  /** The file that the first columns came from. */
  #origin: string | undefined;

  constructor(settings: Settings, fields: readonly ColumnProfile[] = []) {
    this.#settings = settings;
    this.#fields = new Map(structuredClone(fields).map((field) => [idOf(field), field]));
    this.#names = new Map([...this.#fields.values()].map((field) => [field.name.toLowerCase(), field]));
  }

  get(key: string): ColumnProfile | undefined {
    const namesake = this.#namesake(key);
    return this.#fields.get(idOf({ key })) ?? (namesake?.exact ? undefined : namesake);
  }

  /** Adds a column that no file has shown. */
  addNamed(name: string): void {
    this.#addFields([{ name, key: keyIn(this.#settings.format, name) }], false);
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
    const named = format.startsWith('json') && columns;
    for (const { key, exact } of fields) if (exact) Object.assign(this.#namesake(key) ?? {}, { exact });
    this.#addFields(named ? fields.filter(({ key }) => this.get(key)) : fields, known.length > 0);
    for (const field of known) {
      if (field.folderType && fields.length > 0 && !fields.some(({ key }) => key === field.key))
        field.partlyInPath = true;
    }
  }

  #addFields(fields: readonly StoredColumn[], followsOthers: boolean): void {
    for (const { name, key, type, exact = this.#namesake(key)?.exact } of fields) {
      // A file's own column wins over a folder of the same name, which still serves the files before it.
      const folder = this.#fields.get(idOf({ key: name.toLowerCase(), inPath: true }));
      if (folder && this.#fields.delete(idOf(folder))) this.#names.delete(folder.key);
      const { declared, folderType } = folder ?? {};
      const partlyInPath = (folderType && followsOthers) || undefined;
      const field: Draft = this.get(key) ?? this.#add({ name, key, exact, declared, folderType, partlyInPath });
      if (type !== undefined) field.stored = unifyTypes(field.stored ?? type, type);
    }
  }

  /** Adds the column of `key=value` folders, unless it is known already. */
  addFolder(name: string, type?: string): void {
    const key = name.toLowerCase();
    (this.#names.get(key) ?? this.#add({ name, key, inPath: true })).folderType = type;
  }

  /** Declares a column's type. False if there is no such column. */
  declare(name: string, type: string): boolean {
    const field =
      this.#names.get(name.toLowerCase()) ??
      [...this.#fields.values()].find((known) => columnKey(known.name) === columnKey(name));
    if (field) field.declared = type;
    return field !== undefined;
  }

  /** The fields with the rules that now follow, those of folders last. */
  settle(): ColumnProfile[] {
    const fields = [...this.#fields.values()].map((field) => {
      const { stored, declared, evidence } = field;
      if (field.inPath && declared === undefined) return { ...field, rule: parseType(field.folderType ?? 'VARCHAR') };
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

  /** The files' first column that has this key in any case. */
  #namesake(key: string): Draft | undefined {
    const field = this.#names.get(key.toLowerCase());
    return field && !field.inPath && field.key.toLowerCase() === key.toLowerCase() ? field : undefined;
  }

  #add(field: Omit<ColumnProfile, 'evidence' | 'rule'>): Draft {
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
    this.#names.set(name.toLowerCase(), added);
    this.#fields.set(idOf(field), added);
    return added;
  }
}

export function isInferred({ declared, stored, partlyInPath }: ColumnProfile): boolean {
  return declared === undefined && stored === undefined && !partlyInPath;
}

/** The type that a query sees. */
export function typeOf({ rule, declared, partlyInPath, folderType = rule.type }: ColumnProfile): string {
  if (!partlyInPath || declared !== undefined) return rule.type;
  return rule.kind === 'unseen' ? folderType : unifyTypes(rule.type, folderType);
}

export function columnsOf(fields: readonly ColumnProfile[], settings: Settings): TableColumn[] {
  return fields.map((field) => {
    const { name, width, distinct, evidence, rule } = field;
    const lookalikes = isInferred(field) ? lookalikesIn(field, settings) : [];
    return {
      name,
      type: typeOf(field),
      inferred: isInferred(field),
      width,
      distinct,
      spoiler: evidence.spoiler,
      digits: rule.notation && evidence.fits?.[rule.notation]?.digits,
      ...(hasDecimalComma({ rule, spelling: settings }) && { point: ',' }),
      ...(lookalikes.length > 0 && { lookalikes }),
    };
  });
}
