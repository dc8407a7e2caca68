/** Year, month, day, hour, minute and second, by position, as far as they are known. */
export type Time = Readonly<Record<number, number>>;

export const [YEAR, MONTH, DAY, HOUR] = [0, 1, 2, 3];

export interface TimeField {
  /** Its position in a `Time`. */
  readonly unit: number;
  readonly pattern: string;
  /** Digits, with zeros in front. */
  readonly width: number;
}

const padded = (unit: number, width = 2): TimeField => ({ unit, width, pattern: `\\d{${width}}` });
const unpadded = (unit: number): TimeField => ({ unit, width: 1, pattern: '[1-9]?\\d' });

export const TIME_FIELDS: Readonly<Record<string, TimeField>> = {
  '%Y': padded(YEAR, 4),
  '%m': padded(MONTH),
  '%d': padded(DAY),
  '%H': padded(HOUR),
  '%M': padded(HOUR + 1),
  '%S': padded(HOUR + 2),
  '%-m': unpadded(MONTH),
  '%-d': unpadded(DAY),
  '%-H': unpadded(HOUR),
};

/** The first instant of a period, as SQL writes it. Undefined if the calendar has no such day or hour. */
export function timeText(time: Time, type: string): string | undefined {
  const [year, month, day, ...clock] = [0, 1, 1, 0, 0, 0].map((first, unit) =>
    String(time[unit] ?? first).padStart(unit === YEAR ? 4 : 2, '0'),
  );
  const text = `${year}-${month}-${day}T${clock.join(':')}`;
  if (time[YEAR] === 0 || !new Date(`${text}Z`).toJSON()?.startsWith(text)) return undefined;
  return type === 'DATE' ? text.slice(0, 10) : text.replace('T', ' ');
}

/** Each period of a year, at the size of this unit or else of an hour. The calendar may lack some. */
export function periodsOf(year: number, smallest: number): Time[] {
  const ranges = [
    [1, 12],
    [1, 31],
    [0, 23],
  ].slice(0, smallest) as [number, number][];
  return ranges.reduce<number[][]>(
    (times, [first, last]) =>
      times.flatMap((time) => Array.from({ length: last - first + 1 }, (_, at) => [...time, first + at])),
    [[year]],
  );
}
