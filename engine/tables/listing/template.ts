import picomatch from 'picomatch';
import { FanjoinError } from '../../errors.ts';
import type { Column } from '../../model/column.ts';
import { pairOf } from '../../store/partition-folders.ts';
import type { Partition } from '../providers/provider.ts';
import { TIME_FIELDS, type Time, type TimeField, timeText } from './time-fields.ts';

/** A piece of a path. One of `text` or `glob` is a lone slash, or else holds none outside braces. */
export type Token =
  | { readonly kind: 'text' | 'glob'; readonly text: string }
  | { readonly kind: 'name'; readonly column: string; readonly isEncoded: boolean }
  | { readonly kind: 'time'; readonly column: string; readonly field: TimeField };

/** What part of a path has shown of its columns. */
export interface Bindings {
  readonly names: Partition;
  readonly times: Readonly<Record<string, Time>>;
}

export const UNBOUND: Bindings = { names: {}, times: {} };

const GLOB_OPTIONS = { dot: true, noextglob: true, nonegate: true };
const PIECES =
  /\{(?<name>[\p{L}_][\p{L}\p{N}_]*)(?::(?<format>[^{}]*%[^{}]*))?\}|(?<glob>\{[^}]*\}+|\[[^\]]*\]|[*?[{\\]+)|./gsu;

/** A glob that may name columns: `{region}/{day:%Y/%m/%d}/*.csv`. One that matches a folder takes all that is in it. */
export class Template {
  readonly tokens: readonly Token[];
  readonly columns: readonly Column[];
  readonly #match: Matcher;
  readonly #matchLoosely: Matcher;

  constructor(pattern: string) {
    this.tokens = tokensOf(pattern);
    this.columns = columnsOf(this.tokens, pattern);
    const endings = pattern.endsWith('/') ? ['*/**', '*'] : ['', '/**'];
    this.#match = matcherOf(this.tokens, endings);
    this.#matchLoosely = matcherOf(loosened(this.tokens), endings);
  }

  /** The columns' values, or undefined if the path does not match. */
  match(path: string): Partition | undefined {
    const found = this.#match(path, UNBOUND);
    if (!found) return undefined;
    const values = this.columns.map(({ name, type }) => {
      const time = found.times[name];
      return [name, type === 'VARCHAR' || !time ? (found.names[name] ?? null) : timeText(time, type)];
    });
    return values.some(([, value]) => value === undefined) ? undefined : Object.fromEntries(values);
  }

  /** Whether it would match, were the values in the path's `key=value` folders others. */
  mayMatch(path: string): boolean {
    return this.#matchLoosely(path, UNBOUND) !== undefined;
  }
}

/** With a `*` for the value of each `key=value` folder that starts with a column. */
function loosened(tokens: readonly Token[]): Token[] {
  let isValue = false;
  return tokens.flatMap((token, index): Token[] => {
    const text = 'text' in token ? token.text : '';
    if (text === '/') isValue = false;
    if (isValue) return [];
    isValue = text === '=' && 'column' in (tokens[index + 1] ?? {});
    return isValue ? [token, { kind: 'glob', text: '*' }] : [token];
  });
}

/** Adds what a text shows to what was known. Undefined if it does not match, or contradicts that. */
export type Matcher = (text: string, known: Bindings) => Bindings | undefined;

export function matcherOf(tokens: readonly Token[], endings: readonly string[] = ['']): Matcher {
  // The glob library knows nothing of columns, so each passes through it as a word of private characters.
  const glob = tokens.map((token, index) => ('text' in token ? token.text : `\ue000${index}\ue000`)).join('');
  const groupOf = (_: string, index: string): string => {
    const token = tokens[Number(index)];
    return `(?<t${index}>${token?.kind === 'time' ? token.field.pattern : '[^/]+'})`;
  };
  const patterns = endings.map((ending) => {
    const { source } = picomatch.makeRe(glob.replace(/[()|]/g, '\\$&') + ending, GLOB_OPTIONS);
    return new RegExp(source.replace(/\\?\ue000(\d+)\\?\ue000/g, groupOf), 's');
  });
  const columns = [...tokens.entries()].filter(([, token]) => 'column' in token);
  return (text, known) => {
    const match = patterns.find((pattern) => pattern.test(text))?.exec(text);
    return columns.reduce(
      (bound, [index, token]) => bound && bind(bound, token, match?.groups?.[`t${index}`] ?? ''),
      match ? known : undefined,
    );
  };
}

/** Undefined if an earlier part of the path gave another value. */
export function bind(known: Bindings, token: Token, text: string): Bindings | undefined {
  const { names, times } = known;
  if (token.kind === 'name') {
    const value = token.isEncoded ? (pairOf(`key=${text}`)?.[1] ?? null) : text;
    const agrees = !Object.hasOwn(names, token.column) || names[token.column] === value;
    return agrees ? { times, names: { ...names, [token.column]: value } } : undefined;
  }
  if (token.kind !== 'time') return known;
  const { unit } = token.field;
  const time = times[token.column];
  if ((time?.[unit] ?? Number(text)) !== Number(text)) return undefined;
  return { names, times: { ...times, [token.column]: { ...time, [unit]: Number(text) } } };
}

function tokensOf(pattern: string): Token[] {
  return [...pattern.matchAll(PIECES)].flatMap(({ 0: text, index, groups: { name, format, glob } = {} }): Token[] => {
    if (name === undefined) return [{ kind: glob ? 'glob' : 'text', text }];
    if (format === undefined) return [{ kind: 'name', column: name, isEncoded: pattern[index - 1] === '=' }];
    return [...format.matchAll(/%-?.?|./gs)].map(([piece]) => {
      const field = TIME_FIELDS[piece];
      if (field) return { kind: 'time', column: name, field };
      if (piece === '%%' || !piece.startsWith('%')) return { kind: 'text', text: piece.slice(-1) };
      throw refusal(text, `${piece} is not one of ${Object.keys(TIME_FIELDS).join(' ')}`);
    });
  });
}

function columnsOf(tokens: readonly Token[], pattern: string): Column[] {
  const names = [...new Set(tokens.flatMap((token) => ('column' in token ? token.column : [])))];
  if (new Set(names.map((name) => name.toLowerCase())).size < names.length) {
    throw refusal(pattern, 'two names differ only in their case');
  }
  return names.map((name) => {
    const own = tokens.filter((token) => 'column' in token && token.column === name);
    const units = new Set(own.flatMap((token) => (token.kind === 'time' ? token.field.unit : [])));
    if (units.size === 0) return { name, type: 'VARCHAR' };
    if (own.some(({ kind }) => kind === 'name')) throw refusal(pattern, `${name} cannot be both text and a date`);
    if (Math.max(...units) >= units.size) {
      throw refusal(pattern, `${name} needs a year, and each unit from there down to its smallest, as in %Y/%m/%d/%H`);
    }
    return { name, type: units.size > 3 ? 'TIMESTAMP' : 'DATE' };
  });
}

function refusal(piece: string, why: string): FanjoinError {
  return new FanjoinError('job', `A table's path has ${piece}, but ${why}.`);
}
