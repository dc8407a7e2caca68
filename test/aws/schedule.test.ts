import { expect, test } from 'vitest';
import { scheduledParams } from '../../functions/schedule.ts';

test.each([
  [undefined, '2026-01-01T00:00:00Z', '2026-01-01', '2025-12-31'],
  ['America/Los_Angeles', '2026-01-01T07:59:00Z', '2025-12-31', '2025-12-30'],
  ['Pacific/Kiritimati', '2028-02-29T10:00:00Z', '2028-03-01', '2028-02-29'],
  ['Asia/Kolkata', '2026-06-30T18:30:00Z', '2026-07-01', '2026-06-30'],
  // 23:30 on a day of 25 hours, when 24 hours earlier is still the same day.
  ['Europe/Oslo', '2026-10-25T22:30:00Z', '2026-10-25', '2026-10-24'],
])('in %s, %s is on %s, after %s', (timeZone, time, today, yesterday) => {
  const schedule = { timeZone, params: { today: 'today', yesterday: 'yesterday' } };
  expect(scheduledParams(schedule, new Date(time))).toEqual({ today, yesterday });
});
