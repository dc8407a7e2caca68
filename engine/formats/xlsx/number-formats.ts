/** A workbook stores dates, times and padded codes as plain numbers. Only a cell's format says which it is. */
export type NumberStyle = 'number' | 'date' | 'timestamp' | 'time' | 'duration' | { readonly digits: number };

const DAY_MS = 86_400_000;
/** Day 0 of each of Excel's calendars. The first has a 29 February 1900, so it is right only from day 61. */
const EPOCHS = { 1900: Date.UTC(1899, 11, 30), 1904: Date.UTC(1904, 0, 1) };
const LEAP_DAY_1900 = 60;
const LAST_DAY = Date.UTC(10_000, 0, 1);

export type Calendar = keyof typeof EPOCHS;

/** By the number of a format that is built in, or by the code of one that the workbook defines. */
export function styleOf(id: number, code: string | undefined): NumberStyle {
  if (code === undefined) return builtIn(id);
  const [positive = ''] = code.replace(/"[^"]*"|[\\_*]./g, '').split(';');
  if (/\[(h+|m+|s+)\]/i.test(positive)) return 'duration';
  const fields = positive.replace(/\[[^\]]*\]|general|am\/pm|a\/p/gi, '');
  if (/^00+$/.test(code)) return { digits: code.length };
  const hasTime = /[hs]/i.test(fields);
  if (/[yd]/i.test(fields)) return hasTime ? 'timestamp' : 'date';
  if (hasTime) return 'time';
  return /m/i.test(fields) ? 'date' : 'number';
}

/** ECMA-376, part 1, 18.8.30, with those of East Asian and Thai editions. */
function builtIn(id: number): NumberStyle {
  const within = (...ranges: [number, number][]): boolean => ranges.some(([low, high]) => low <= id && id <= high);
  if (id === 46 || id === 79) return 'duration';
  if (id === 22 || id === 77) return 'timestamp';
  if (within([18, 21], [32, 33], [45, 47], [75, 80])) return 'time';
  return within([14, 17], [27, 36], [50, 58], [71, 74], [81, 81]) ? 'date' : 'number';
}

/** A numeric cell as text from which its type is inferred. No format rounds it or hides its time of day. */
export function printNumber(stored: string, style: NumberStyle, calendar: Calendar, point: string): string {
  const value = Number(stored);
  const isWhole = /^-?\d+$/.test(stored);
  if (typeof style === 'object' && isWhole && value >= 0) return stored.padStart(style.digits, '0');
  if (typeof style === 'string' && style !== 'number' && value >= 0) {
    const milliseconds = Math.round(value * DAY_MS);
    if (style === 'duration' || (style === 'time' && value < 1)) return printClock(milliseconds);
    const isBeforeLeapDay = calendar === 1900 && value < LEAP_DAY_1900;
    const moment = EPOCHS[calendar] + milliseconds + (isBeforeLeapDay ? DAY_MS : 0);
    if (moment < LAST_DAY) {
      const day = new Date(moment).toISOString().slice(0, 10);
      const time = milliseconds % DAY_MS;
      return style === 'date' && time === 0 ? day : `${day} ${printClock(time)}`;
    }
  }
  // Excel writes 19.99 as 19.989999999999998, which is the same number.
  return isWhole || Number.isNaN(value) ? stored : String(value).replace('.', point);
}

function printClock(milliseconds: number): string {
  const hours = String(Math.floor(milliseconds / 3_600_000)).padStart(2, '0');
  return hours + new Date(milliseconds % DAY_MS).toISOString().slice(13, 23).replace('.000', '');
}
