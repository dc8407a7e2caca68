/** What `Map.groupBy` does from Node 21 on. */
export function groupBy<Item, Key>(items: readonly Item[], keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

export type Run<Item> = [Item, ...Item[]];

/** Cuts a list between each two neighbours that do not belong together. */
export function runsOf<Item>(items: readonly Item[], belong: (previous: Item, item: Item) => boolean): Run<Item>[] {
  const runs: Run<Item>[] = [];
  for (const item of items) {
    const run = runs.at(-1);
    if (run && belong(run.at(-1) as Item, item)) run.push(item);
    else runs.push([item]);
  }
  return runs;
}
