export const KB = 1024;
export const MB = 1024 * KB;
export const GB = 1024 * MB;
export const TB = 1024 * GB;

const BYTE_UNITS: Record<string, number> = { T: TB, G: GB, M: MB, K: KB, '': 1 };

/** Reads `17B`, `128MB`, `1.5 GiB` or `4096`. Units are powers of 1,024. */
export function parseBytes(text: string): number | undefined {
  const [, amount, prefix = ''] = /^(\d+(?:\.\d+)?)\s*(?:([KMGT])I?)?B?$/.exec(text.trim().toUpperCase()) ?? [];
  return amount === undefined ? undefined : Math.round(Number(amount) * (BYTE_UNITS[prefix] ?? 1));
}

export function formatBytes(bytes: number): string {
  const [prefix, unit] = Object.entries(BYTE_UNITS).find(([, size]) => bytes >= size) ?? ['', 1];
  const amount = bytes / unit;
  return `${amount < 10 ? Number(amount.toFixed(1)) : Math.round(amount)} ${prefix}B`;
}

/** `48211` as `48,211`. Written out because `Intl` takes longer to load than a small job takes to plan. */
export function formatCount(count: number): string {
  return String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ',');
}

export function plural(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
}

export function sum<T>(items: Iterable<T>, amount: (item: T) => number): number {
  let total = 0;
  for (const item of items) total += amount(item);
  return total;
}
