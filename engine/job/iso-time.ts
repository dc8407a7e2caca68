const TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(?:Z|UTC|([+-]\d\d):?(\d\d)?)?)?$/;

/** A time as ISO 8601 in UTC, or undefined if it is none. Without an offset it is in UTC, on any machine. */
export function isoTime(given: string | Date): string | undefined {
  if (given instanceof Date) return given.toISOString();
  const [, day = '', time = '00:00', hours = '+00', minutes = '00'] = TIME.exec(given) ?? [];
  const parsed = new Date(`${day}T${time}${hours}:${minutes}`);
  // JavaScript takes 30 February for a day in March.
  const exists = !Number.isNaN(parsed.getTime()) && new Date(day).toISOString().startsWith(day);
  return exists ? parsed.toISOString() : undefined;
}
