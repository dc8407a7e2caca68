import { closest, distance } from 'fastest-levenshtein';

/** A sentence that offers the known name nearest to a mistyped one, or lists them all when none is near. */
export function suggest(given: string, known: readonly string[]): string {
  if (known.length === 0) return '';
  const lowered = known.map((name) => name.toLowerCase());
  const nearest = closest(given.toLowerCase(), lowered);
  const isNear = distance(given.toLowerCase(), nearest) <= Math.max(2, given.length / 2);
  return isNear ? `Did you mean "${known[lowered.indexOf(nearest)]}"?` : `Choose from: ${known.join(', ')}.`;
}
