import type { Session } from '../duckdb/session.ts';

const REMEMBERED_RUNS = 4;

const answersByRun = new Map<string, Map<string, unknown>>();

/** The answer that this question has had before, or else what `ask` gives. */
export type Recall = <T>(question: unknown, ask: () => Promise<T>) => Promise<T>;

/**
 * A run is planned again whenever a size becomes known, and most of that work is the same each time. None of it reads
 * data, so its results are kept for as long as this process sees to that run.
 */
export function memoryOf(run: string): Recall {
  const answers = answersByRun.get(run) ?? new Map<string, unknown>();
  answersByRun.set(run, answers);
  for (const old of [...answersByRun.keys()].slice(0, -REMEMBERED_RUNS)) answersByRun.delete(old);
  return async <T>(question: unknown, ask: () => Promise<T>): Promise<T> => {
    const key = JSON.stringify(question);
    if (!answers.has(key)) answers.set(key, await ask());
    return answers.get(key) as T;
  };
}

export function remembering(session: Session, recall: Recall): Session {
  return {
    ...session,
    all: (sql, values) => recall([sql, values?.map(String)], () => session.all(sql, values)),
    describe: (query) => recall(query, () => session.describe(query)),
  };
}
