import { FanjoinError } from '../errors.ts';
import { columnKey, unusedName } from '../formats/column-names.ts';
import { formatOf } from '../formats/registry.ts';
import { parseType, ruleFor } from '../formats/values/rule.ts';
import { hasDecimalComma } from '../formats/values/types/number.ts';
import { unifyTypes } from '../formats/values/unify.ts';
import type { Settings } from '../model/scan.ts';
import type { ColumnName, StoredColumn } from '../model/scan-report.ts';
import type { TableColumn } from '../model/table.ts';
import { formatCount } from '../units.ts';
import { show } from '../wording.ts';
import { lookalikesIn } from './lookalikes.ts';
import type { PathColumn } from './path-columns.ts';
import type { ColumnProfile } from './table.ts';

const MAX_COLUMNS = 10_000;

function keyIn(settings: Settings, name: string): string {
  const { columns } = formatOf(settings);
  if (columns === 'header') return columnKey(name);
  return columns === 'keys' ? name : name.toLowerCase();
}

/** A folder may have the same key as a column of the files. */
function idOf({ key, inPath }: Pick<ColumnProfile, 'key' | 'inPath'>): string {
  return `${inPath ? 'folder' : 'file'} ${key}`;
}

type Draft = { -readonly [Key in keyof ColumnProfile]: ColumnProfile[Key] };

/** A table's columns while files add to them. */
export class ColumnSet {
  readonly #settings: Settings;
  readonly #profiles: Map<string, Draft>;
  /** The same, by lower-case name. */
  readonly #names: Map<string, Draft>;
  /** The file that the first columns came from. */
  #origin: string | undefined;

  constructor(settings: Settings, profiles: readonly ColumnProfile[] = []) {
    this.#settings = settings;
    this.#profiles = new Map(structuredClone(profiles).map((profile) => [idOf(profile), profile]));
    this.#names = new Map([...this.#profiles.values()].map((profile) => [profile.name.toLowerCase(), profile]));
  }

  get(key: string): ColumnProfile | undefined {
    const namesake = this.#namesake(key);
    return this.#profiles.get(idOf({ key })) ?? (namesake?.exact ? undefined : namesake);
  }

  /** Adds a column that no file has shown. */
  addNamed(name: string): void {
    this.#addStored([{ name, key: keyIn(this.#settings, name) }], false);
  }

  /** Adds a file's columns, by name. */
  addFile(path: string, stored: readonly StoredColumn[]): void {
    const { table, columns, header, closed } = this.#settings;
    if (closed) return;
    const { columns: namedBy } = formatOf(this.#settings);
    const known = [...this.#profiles.values()].filter((profile) => !profile.inPath);
    const isHeaderless = namedBy === 'header' && header === false && !columns;
    const isStranger = isHeaderless
      ? stored.length !== known.length
      : namedBy === 'header' && !stored.some(({ key }) => this.get(key));
    if (known.length > 0 && stored.length > 0 && isStranger) {
      const names = (some: readonly ColumnName[]): string => show(some.map(({ name }) => name).join(', '));
      const finding = `${path} has the columns ${names(stored)}, but ${this.#origin ?? 'the table'} has ${names(known)}.`;
      const ifStray = `If a file is not part of the table, narrow tables.${table}.path.`;
      throw new FanjoinError('data', `${finding}\n${ifStray} If it has no header, set tables.${table}.columns.`);
    }
    if (known.length === 0) this.#origin = path;
    const named = namedBy === 'keys' && columns;
    for (const { key, exact } of stored) if (exact) Object.assign(this.#namesake(key) ?? {}, { exact });
    this.#addStored(named ? stored.filter(({ key }) => this.get(key)) : stored, known.length > 0);
    for (const profile of known) {
      if (profile.folderType && stored.length > 0 && !stored.some(({ key }) => key === profile.key))
        profile.partlyInPath = true;
    }
  }

  #addStored(stored: readonly StoredColumn[], followsOthers: boolean): void {
    const { types } = formatOf(this.#settings);
    for (const { name, key, type, exact = this.#namesake(key)?.exact } of stored) {
      // A file's own column wins over a folder of the same name, which still serves the files before it.
      const folder = this.#profiles.get(idOf({ key: name.toLowerCase(), inPath: true }));
      if (folder?.onlyInPath) continue;
      if (folder && this.#profiles.delete(idOf(folder))) this.#names.delete(folder.key);
      const { declared = types?.get(key), folderType } = folder ?? {};
      const partlyInPath = (folderType && followsOthers) || undefined;
      const profile: Draft = this.get(key) ?? this.#add({ name, key, exact, declared, folderType, partlyInPath });
      if (type !== undefined) profile.stored = unifyTypes(profile.stored ?? type, type);
    }
  }

  /** Adds the column of `key=value` folders, unless it is known already. */
  addFolder({ name, type, onlyInPath }: PathColumn): void {
    const key = name.toLowerCase();
    (this.#names.get(key) ?? this.#add({ name, key, inPath: true, onlyInPath })).folderType = type;
  }

  /** Declares a column's type. False if there is no such column. */
  declare(name: string, type: string): boolean {
    const profile =
      this.#names.get(name.toLowerCase()) ??
      [...this.#profiles.values()].find((known) => columnKey(known.name) === columnKey(name));
    if (profile) profile.declared = type;
    return profile !== undefined;
  }

  /** The columns with the rules that now follow, those of folders last. */
  settle(): ColumnProfile[] {
    const profiles = [...this.#profiles.values()].map((profile) => {
      const { stored, declared, evidence } = profile;
      if (profile.inPath && declared === undefined)
        return { ...profile, rule: parseType(profile.folderType ?? 'VARCHAR') };
      const rule =
        stored !== undefined && declared === undefined
          ? parseType(stored === '"NULL"' ? 'INTEGER' : stored)
          : ruleFor(evidence, declared);
      return { ...profile, rule };
    });
    return this.#settings.verbatim || this.#settings.closed
      ? profiles
      : profiles.sort((a, b) => Number(a.inPath ?? false) - Number(b.inPath ?? false));
  }

  /** The files' first column that has this key in any case. */
  #namesake(key: string): Draft | undefined {
    const profile = this.#names.get(key.toLowerCase());
    return profile && !profile.inPath && profile.key.toLowerCase() === key.toLowerCase() ? profile : undefined;
  }

  #add(profile: Omit<ColumnProfile, 'evidence' | 'rule'>): Draft {
    if (this.#profiles.size === MAX_COLUMNS) {
      throw new FanjoinError(
        'data',
        `Table ${this.#settings.table} has more than the limit of ${formatCount(MAX_COLUMNS)} columns.`,
      );
    }
    const name = unusedName(profile.name.replaceAll('\0', '') || `column${this.#profiles.size}`, (candidate) =>
      this.#names.has(candidate.toLowerCase()),
    );
    const added = { ...profile, name, evidence: {}, rule: ruleFor({}) };
    this.#names.set(name.toLowerCase(), added);
    this.#profiles.set(idOf(profile), added);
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

export function columnsOf(profiles: readonly ColumnProfile[], settings: Settings): TableColumn[] {
  return profiles.map((profile) => {
    const { name, width, distinct, range, clustered, storedShare, evidence, rule } = profile;
    const lookalikes = isInferred(profile) ? lookalikesIn(profile, settings) : [];
    return {
      name,
      type: typeOf(profile),
      inferred: isInferred(profile),
      width,
      distinct,
      range,
      clustered,
      storedShare,
      spoiler: evidence.spoiler,
      digits: rule.notation && evidence.fits?.[rule.notation]?.digits,
      ...(hasDecimalComma({ rule, spelling: settings }) && { point: ',' }),
      ...(lookalikes.length > 0 && { lookalikes }),
    };
  });
}
