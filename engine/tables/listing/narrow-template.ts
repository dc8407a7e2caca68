import pMap from 'p-map';
import { constrains } from '../prune.ts';
import { LISTS_AT_ONCE, type Lister } from './lister.ts';
import { type Bindings, bind, matcherOf, type Template, type Token, UNBOUND } from './template.ts';
import { HOUR } from './time-fields.ts';
import { WantedTimes } from './wanted-times.ts';

/** How far a path has been followed: `prefix` matches the tokens before `at`. */
interface Position {
  readonly prefix: string;
  readonly at: number;
  readonly bound: Bindings;
}

/**
 * The prefixes that hold all the wanted objects of a path that names columns. Dates are spelled out from the
 * conditions, so `{region}/{day:%Y/%m/%d}/` costs one request for the regions, and none for years, months and days.
 */
export async function wantedPrefixes(root: string, template: Template, lister: Lister): Promise<string[]> {
  if (template.columns.length > 0) await lister.findConditions();
  const walk = new TemplateWalk(template, lister);
  const prefixes: string[] = [];
  for (let positions: Position[] = [{ prefix: root, at: 0, bound: UNBOUND }]; positions.length > 0; ) {
    const steps = await pMap(positions, (position) => walk.step(position), { concurrency: LISTS_AT_ONCE });
    for (const [index, { prefix }] of positions.entries()) if (!steps[index]) prefixes.push(prefix);
    positions = steps.flatMap((next) => next ?? []);
  }
  return prefixes;
}

class TemplateWalk {
  readonly #tokens: readonly Token[];
  readonly #lister: Lister;
  /** Of the columns that have conditions. */
  readonly #times = new Map<string, WantedTimes>();

  constructor({ tokens, columns }: Template, lister: Lister) {
    this.#tokens = tokens;
    this.#lister = lister;
    for (const column of columns) {
      if (column.type === 'VARCHAR' || !constrains(lister.wanted, column.name)) continue;
      const units = tokens.map((token) =>
        token.kind === 'time' && token.column === column.name ? token.field.unit : 0,
      );
      this.#times.set(column.name, new WantedTimes(column, Math.max(...units), lister));
    }
  }

  /** Where to go on from. Undefined if everything with this prefix is to be listed. */
  async step(position: Position): Promise<Position[] | undefined> {
    const { prefix, at, bound } = position;
    const token = this.#tokens[at];
    if (token?.kind === 'text') return [{ prefix: prefix + token.text, at: at + 1, bound }];
    const narrowing = await Promise.all(this.#tokens.slice(at).map((later) => this.#narrows(later, bound)));
    if (!token || !narrowing.includes(true)) return undefined;
    const spellings = await this.#spell(token, bound);
    if (!spellings) return this.#look(position);
    return spellings.map((text) => ({ prefix: prefix + text, at: at + 1, bound: bind(bound, token, text) ?? bound }));
  }

  /** Whether some of what the token matches is unwanted. */
  async #narrows(token: Token, { times }: Bindings): Promise<boolean> {
    if (token.kind === 'name') return constrains(this.#lister.wanted, token.column);
    const wanted = token.kind === 'time' && token.field.unit <= HOUR && this.#times.get(token.column);
    if (!wanted) return false;
    const time = times[token.column];
    return time?.[0] === undefined || ((await wanted.periodsLike(time)) ?? []).some(({ isWanted }) => !isWanted);
  }

  /** All the wanted texts that the token can stand for, if the conditions tell. */
  async #spell(token: Token, { times }: Bindings): Promise<string[] | undefined> {
    if (token.kind !== 'time' || token.field.unit > HOUR) return undefined;
    const periods = await this.#times.get(token.column)?.periodsLike(times[token.column]);
    const values = periods?.flatMap(({ time, isWanted }) => (isWanted ? String(time[token.field.unit]) : []));
    return values && [...new Set(values)].map((value) => value.padStart(token.field.width, '0'));
  }

  /** Lists the names that go on from the prefix, and keeps those that match and may be wanted. */
  async #look({ prefix, at, bound }: Position): Promise<Position[] | undefined> {
    const slash = this.#tokens.findIndex((token, index) => index > at && token.kind === 'text' && token.text === '/');
    const tokens = this.#tokens.slice(at, slash < 0 ? undefined : slash);
    if (tokens.some((token) => token.kind === 'glob' && /\*\*|\//.test(token.text))) return undefined;
    const match = matcherOf(tokens);
    let entries = (await this.#lister.entriesAt(prefix)).flatMap((entry) => {
      const found = match(entry.path.slice(prefix.length).replace(/\/$/, ''), bound);
      return found ? { entry, bound: found } : [];
    });
    for (const token of tokens) {
      if (token.kind !== 'name' || !constrains(this.#lister.wanted, token.column)) continue;
      const nameIn = (each: (typeof entries)[number]): string | null => each.bound.names[token.column] ?? null;
      const wanted = await this.#lister.wantedValues({ name: token.column, type: 'VARCHAR' }, entries.map(nameIn));
      entries = entries.filter((each) => wanted.has(nameIn(each)));
    }
    const next: Position[] = [];
    for (const { entry, bound: found } of entries) {
      if (!(await this.#hasWantedTimes(found))) continue;
      if (entry.path.endsWith('/')) next.push({ prefix: entry.path, at: at + tokens.length + 1, bound: found });
      else this.#lister.take(entry);
    }
    return next;
  }

  async #hasWantedTimes({ times }: Bindings): Promise<boolean> {
    for (const [column, time] of Object.entries(times)) {
      const periods = await this.#times.get(column)?.periodsLike(time);
      if (periods?.every(({ isWanted }) => !isWanted)) return false;
    }
    return true;
  }
}
