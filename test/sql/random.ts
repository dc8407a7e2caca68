import { createHash } from 'node:crypto';

/** Choices that follow from the seed alone. */
export function seeded(seed) {
  let draws = 0;
  const below = (count) => createHash('md5').update(`${seed} ${draws++}`).digest().readUInt32LE() % count;
  return { below, pick: (items) => items[below(items.length)], chance: (percent) => below(100) < percent };
}
