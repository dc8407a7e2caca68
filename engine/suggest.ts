import { closest, distance } from 'fastest-levenshtein';

/** A param that has no value was not mistyped where it is used, but perhaps where it is set. */
export function paramsThatAreSet(params: object): string {
  const names = Object.keys(params);
  return names.length > 0 ? `Those that are set are: ${names.join(', ')}.` : '';
}

/** A sentence that offers the known name nearest to a mistyped one, or lists them all when none is near. */
export function suggest(given: string, known: readonly string[]): string {
  if (known.length === 0) return '';
  const lowered = known.map((name) => name.toLowerCase());
  const nearest = closest(given.toLowerCase(), lowered);
  const isNear = distance(given.toLowerCase(), nearest) <= Math.max(2, given.length / 2);
  return isNear ? `Did you mean "${known[lowered.indexOf(nearest)]}"?` : `Choose from: ${known.join(', ')}.`;
}
