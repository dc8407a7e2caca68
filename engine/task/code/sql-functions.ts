import { types } from 'node:util';
import duckdb, { type DataChunk, type Vector } from '@duckdb/node-bindings';
import { digest } from '../../digest.ts';
import type { Session } from '../../duckdb/session.ts';
import { identifier } from '../../duckdb/sql-text.ts';
import { known, messageOf } from '../../errors.ts';
import { describeThrown } from '../../job/code/evaluate.ts';
import { brief, vectorSql, vectorType } from '../../model/code-values.ts';
import type { Signature, SqlFunctions } from '../../model/step.ts';
import { FUNCTION_FAILED } from '../failure.ts';
import { acceptorOf } from './accept.ts';
import { loadModule } from './user-code.ts';
import { VectorBuffer, vectorReader } from './vectors.ts';

type Caller = (input: DataChunk, output: Vector) => void;

/**
 * Lets a session's SQL call a job's functions. DuckDB keeps a function for as long as the database, which other jobs
 * use too, so each goes by a digest there, and has its own name only as a macro of this session.
 */
export async function defineFunctions({ code, signatures }: SqlFunctions, session: Session): Promise<void> {
  for (const signature of signatures) {
    const { name, takes, returns } = signature;
    const inner = `function_${digest([code, signature])}`;
    const isKnown = await session.describe(`SELECT ${inner}(${takes.map(() => 'NULL')})`).catch(() => undefined);
    if (!isKnown) register(inner, signature, code, session);
    const values = takes.map((type, at) => vectorSql(`CAST(a${at} AS ${type})`, type));
    const parameters = takes.map((_, at) => `a${at}`);
    await session.run(
      `CREATE TEMP MACRO ${identifier(name)}(${parameters}) AS CAST(${inner}(${values}) AS ${returns})`,
    );
  }
}

function register(name: string, signature: Signature, code: string, { connection }: Session): void {
  const logicalType = (type: string) => duckdb.create_logical_type(duckdb.Type[vectorType(type)]);
  const scalar = duckdb.create_scalar_function();
  duckdb.scalar_function_set_name(scalar, name);
  for (const type of signature.takes) duckdb.scalar_function_add_parameter(scalar, logicalType(type));
  duckdb.scalar_function_set_return_type(scalar, logicalType(signature.returns));
  // So that it may give NULL for values that are not.
  duckdb.scalar_function_set_special_handling(scalar);
  if (signature.volatile) duckdb.scalar_function_set_volatile(scalar);
  let call: Caller | undefined;
  duckdb.scalar_function_set_function(scalar, (info, input, output) => {
    try {
      // Planning seldom calls one, and so need not load the code.
      call ??= callerOf(signature, code);
      call(input, output);
    } catch (error) {
      duckdb.scalar_function_set_error(info, `${FUNCTION_FAILED}${messageOf(error)}`);
    }
  });
  duckdb.register_scalar_function((connection as unknown as { connection: duckdb.Connection }).connection, scalar);
}

/** Calls the function for each row of a chunk. As in SQL, NULL for any argument gives NULL. */
function callerOf({ name, takes, returns }: Signature, code: string): Caller {
  const { bundle, job } = loadModule(code);
  const definition = known(job?.functions?.[name]) as { run(...values: unknown[]): unknown };
  const readers = takes.map((type) => vectorReader(vectorType(type)));
  const results = new VectorBuffer(vectorType(returns));
  const { accept, wanted } = acceptorOf(returns);
  const setResult = (row: number, values: readonly unknown[]): void => {
    const result = values.includes(null) ? null : (definition.run(...values) ?? null);
    if (types.isPromise(result)) {
      result.catch(() => {});
      throw new TypeError('It returned a promise. A function cannot be async, but a map step can.');
    }
    const accepted = result === null ? null : accept(result);
    if (accepted === undefined || !results.set(row, accepted))
      throw new TypeError(`It returned ${brief(result)}. As ${returns} that must be null or ${wanted}.`);
  };
  return (input, output) => {
    const size = duckdb.data_chunk_get_size(input);
    const columns = readers.map((read, at) => read(duckdb.data_chunk_get_vector(input, at), size));
    for (let row = 0; row < size; row++) {
      const values = columns.map((column, at) => {
        const value = column[row];
        return takes[at] === 'HUGEINT' && value !== null ? BigInt(value as string) : value;
      });
      try {
        setResult(row, values);
      } catch (thrown) {
        const called = `It was called as ${name}(${values.map(brief).join(', ')}).`;
        throw new Error(`The function ${name} failed. ${describeThrown(thrown, bundle)}\n${called}`);
      }
    }
    results.copyTo(output, size);
  };
}
