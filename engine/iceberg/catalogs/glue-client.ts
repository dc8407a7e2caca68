import { GetTableCommand, GlueClient, type Table } from '@aws-sdk/client-glue';
import { FanjoinError, messageOf } from '../../errors.ts';

process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';

/** The SDK has no timeouts of its own. */
const REQUEST_HANDLER = { connectionTimeout: 5000, socketTimeout: 30_000 };

/** Calls Glue with a client of today's settings. A commit sets `maxAttempts` to 1, so that it sees every lost reply. */
export async function withGlue<T>(call: (glue: GlueClient) => Promise<T>, maxAttempts = 6): Promise<T> {
  const glue = new GlueClient({ maxAttempts, requestHandler: REQUEST_HANDLER });
  try {
    return await call(glue);
  } finally {
    glue.destroy();
  }
}

/** Undefined if the table or its database is missing. */
export async function getGlueTable(database: string, name: string): Promise<Table | undefined> {
  try {
    return (await withGlue((glue) => glue.send(new GetTableCommand({ DatabaseName: database, Name: name })))).Table;
  } catch (error) {
    if ((error as Error).name === 'EntityNotFoundException') return undefined;
    throw glueFailure(error, `read ${database}.${name}`);
  }
}

export function glueFailure(error: unknown, action: string): FanjoinError {
  const { name } = error as Error;
  const advice = /^Region is missing/.test(messageOf(error)) ? ' Set AWS_REGION.' : '';
  return new FanjoinError('run', `Cannot ${action} in Glue: ${name}: ${messageOf(error)}${advice}`, { cause: error });
}

/** `database.name`, in lower case as Glue keeps it. */
export function glueName(table: string): { database: string; name: string } {
  const [database, name, more] = table.toLowerCase().split('.');
  if (database && name && more === undefined) return { database, name };
  throw new FanjoinError('job', `A table in Glue is named database.name, not "${table}".`);
}
