// Cuts each user's clicks into sessions at pauses of more than half an hour, then sums the sessions up in SQL.
import { defineJob, reduce, sql } from 'fanjoin';

const PAUSE_MS = 30 * 60 * 1000;

export default defineJob({
  tables: {
    events: { path: 'data/events.csv', columns: ['user_id', 'time', 'page'], types: { time: 'TIMESTAMP' } },
  },
  steps({ events }) {
    const sessions = reduce(
      events,
      {
        name: 'sessions',
        groupBy: ['user_id'],
        orderBy: { time: 'asc' },
        emits: { user_id: 'VARCHAR', landing: 'VARCHAR', first: 'TIMESTAMP', last: 'TIMESTAMP', clicks: 'INTEGER' },
      },
      ({ user_id }, clicks, emit, task) => {
        let session: { landing: string | null; first: string; last: string; clicks: number } | undefined;
        for (const { time, page } of clicks) {
          if (time === null) {
            task.count('clicks without a time');
          } else if (session && Date.parse(time) - Date.parse(session.last) <= PAUSE_MS) {
            session.last = time;
            session.clicks++;
          } else {
            if (session) emit({ user_id, ...session });
            session = { landing: page, first: time, last: time, clicks: 1 };
          }
        }
        if (session) emit({ user_id, ...session });
      },
    );
    return sql(
      `SELECT landing, count(*) AS sessions, sum(clicks) AS clicks, max(date_diff('second', first, last)) AS longest
       FROM sessions GROUP BY landing ORDER BY landing`,
      { from: { sessions } },
    );
  },
});
