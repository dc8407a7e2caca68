import type { Session } from '../duckdb/session.ts';

const REMEMBERED_RUNS = 4;

const answersByRun = new Map<string, Map<string, unknown>>();

/**
 * A run is planned again whenever a size becomes known, and asks DuckDB the same questions each time. None is about
 * data, so the answers are kept for as long as this process sees to that run.
 */
export function remembering(session: Session, run: string): Session {
  const answers = answersByRun.get(run) ?? new Map<string, unknown>();
  answersByRun.set(run, answers);
  for (const old of [...answersByRun.keys()].slice(0, -REMEMBERED_RUNS)) answersByRun.delete(old);

  const recall = async <T>(question: unknown, ask: () => Promise<T>): Promise<T> => {
    const key = JSON.stringify(question);
    if (answers.has(key)) return answers.get(key) as T;
    const answer = await ask();
    answers.set(key, answer);
    return answer;
  };
  return {
    ...session,
    all: (sql, values) => recall([sql, values?.map(String)], () => session.all(sql, values)),
    describe: (query) => recall(query, () => session.describe(query)),
  };
}
