/** How many days before the scheduled one each word means. */
export const DAYS_BEFORE = { today: 0, yesterday: 1 } as const;

export type ScheduledDay = keyof typeof DAYS_BEFORE;

/** When a named job runs. */
export interface Schedule {
  /**
   * EventBridge's six fields: minute, hour, day of month, month, day of week and year. One of the two days is `?`.
   * @example '30 4 * * ? *'
   */
  readonly cron: string;
  /**
   * Of `cron` and of the dates in `params`, by its IANA name, such as `Europe/Oslo`.
   * @default UTC
   */
  readonly timeZone?: string;
  /**
   * Params that are set to the scheduled date, or the day before it, as `2026-06-30`.
   * @default none
   */
  readonly params?: Readonly<Record<string, ScheduledDay>>;
}

/** What EventBridge Scheduler sends. The time is the scheduled one, however late or often the message comes. */
export interface ScheduledEvent {
  readonly job: string;
  readonly scheduledTime: string;
}

/** The params of the run that was scheduled for this time. */
export function scheduledParams({ timeZone = 'UTC', params = {} }: Schedule, time: Date): Record<string, string> {
  const parts = new Intl.DateTimeFormat('en-US', { timeZone }).formatToParts(time);
  const part = (name: string): number => Number(parts.find(({ type }) => type === name)?.value);
  // By the calendar, since a day is not always 24 hours.
  const dateOf = (which: ScheduledDay): string =>
    new Date(Date.UTC(part('year'), part('month') - 1, part('day') - DAYS_BEFORE[which])).toISOString().slice(0, 10);
  return Object.fromEntries(Object.entries(params).map(([name, which]) => [name, dateOf(which)]));
}
