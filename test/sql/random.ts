import fc from 'fast-check';

/** Choices that follow from the seed alone. */
export function seeded(seed) {
  const numbers = fc.sample(fc.noBias(fc.nat()), { seed, numRuns: 1 });
  let state = numbers[0];
  const below = (count) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * count);
  };
  return { below, pick: (items) => items[below(items.length)], chance: (percent) => below(100) < percent };
}
