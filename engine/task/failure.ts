import { causeOf, isAboutTheMachine, lackingIn } from '../duckdb/errors.ts';
import { FanjoinError, messageOf, toFailure } from '../errors.ts';
import type { Crash, Ending } from '../model/outcome.ts';
import { MissingObject } from '../store/store.ts';
import { dataPath } from '../store/work-area.ts';

/** Marks, in DuckDB's error, where the message of a job's own function starts. */
export const FUNCTION_FAILED = 'In a function of the job: ';

/** What an error from running the query means. Its text may quote rows, so it is never thrown on. */
export function queryFailure(error: unknown): Ending {
  if (error instanceof FanjoinError) return { status: 'failed', failure: toFailure(error) };
  const message = messageOf(error);
  const [, ofFunction] = message.split(FUNCTION_FAILED);
  if (ofFunction) return { status: 'failed', failure: { kind: 'run', message: ofFunction } };
  if (isAboutTheMachine(error) || causeOf(error) === 'engine') return crash(message);
  // The SQL that DuckDB quotes is the stage's, which the user never wrote.
  const [cause] = message.split('\n\nLINE ');
  return { status: 'failed', failure: { kind: 'data', message: `The query failed on the data. ${cause}` } };
}

/** What any other error means. It is not thrown on either, since nothing shows that its text is free of rows. */
export function storeFailure(error: unknown, work: string): Ending {
  if (error instanceof FanjoinError) return { status: 'failed', failure: toFailure(error) };
  const data = dataPath(work, '');
  if (error instanceof MissingObject && error.path.startsWith(data)) {
    return { status: 'lost', object: error.path.slice(data.length) };
  }
  return crash(messageOf(error));
}

function crash(message: string): Crash {
  return { status: 'crashed', lacking: lackingIn(message), message: message.split('\n')[0] ?? '' };
}
