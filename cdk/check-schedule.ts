import { DAYS_BEFORE, type Schedule } from '../functions/schedule.ts';

const KEYS = ['cron', 'timeZone', 'params'];
const HOUR_MS = 3_600_000;

/** What is wrong with a schedule, which CloudFormation would find only halfway through a deployment, or never. */
export function mistakeIn(schedule: Schedule): string | undefined {
  const { cron, timeZone, params = {} } = schedule;
  if (typeof cron !== 'string' || Object.keys(schedule).some((key) => !KEYS.includes(key))) {
    return `schedule takes ${KEYS.join(', ')}, as in { cron: '30 4 * * ? *', params: { day: 'yesterday' } }.`;
  }
  const fields = cron.split(' ');
  if (fields.length !== 6 || !/^[\w*?,/# -]+$/.test(cron) || (fields[2] === '?') === (fields[4] === '?')) {
    const shape = 'minute, hour, day of month, month, day of week and year, with ? for one of the two days';
    return `schedule.cron is "${cron}", but takes EventBridge's six fields: ${shape}. Every day at 04:30 is "30 4 * * ? *".`;
  }
  if (timeZone !== undefined && !isTimeZone(timeZone)) {
    return `schedule.timeZone is "${timeZone}", but takes an IANA name such as Europe/Oslo.`;
  }
  const [, dailyHour] = /^\S+ (\d+) [*?] \* [*?] /.exec(cron) ?? [];
  if (dailyHour && timeZone && hoursSkippedIn(timeZone).includes(Number(dailyHour))) {
    const reason = `clocks in ${timeZone} skip hour ${dailyHour} when daylight saving starts`;
    return `schedule.cron would miss a day each year, since ${reason}. Choose another hour.`;
  }
  const [name, day] = Object.entries(params).find(([, day]) => !Object.hasOwn(DAYS_BEFORE, day)) ?? [];
  return name && `schedule.params.${name} is "${day}", but takes ${Object.keys(DAYS_BEFORE).join(' or ')}.`;
}

/** In the coming year. Scheduler does not make up for a time that never comes. */
function hoursSkippedIn(timeZone: string): number[] {
  const clock = new Intl.DateTimeFormat('en-US', { timeZone, hour: 'numeric', hourCycle: 'h23' });
  const now = Date.now();
  const hours = Array.from({ length: 366 * 24 }, (_, hour) => Number(clock.format(now + hour * HOUR_MS)));
  return hours.flatMap((hour, position) => (hours[position + 1] === (hour + 2) % 24 ? (hour + 1) % 24 : []));
}

function isTimeZone(timeZone: string): boolean {
  try {
    // Intl takes offsets too, which Scheduler does not.
    return /^[a-z]/i.test(new Intl.DateTimeFormat('en-US', { timeZone }).resolvedOptions().timeZone);
  } catch {
    return false;
  }
}
