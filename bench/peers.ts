import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type Measurement, measure } from './measure.ts';
import { findPython } from './programs.ts';

export const PEER_SOURCES = fileURLToPath(new URL('peers/', import.meta.url));

export interface PeerRun extends Measurement {
  readonly name: string;
  /** How DuckDB reads its answer. */
  readonly answer: string;
}

/** The join on Spark and on Hadoop, whose jars come with pyspark. None if pyspark is not installed. */
export async function runPeers(users: string, transactions: string, scratch: string): Promise<PeerRun[]> {
  const python = sparkPython();
  if (python === undefined) return [];
  const env = javaBeside(python);
  const script = 'import pyspark; print(pyspark.__path__[0])';
  const jars = join(execFileSync(python, ['-c', script], { encoding: 'utf8' }).trim(), 'jars');
  const answerIn = (folder: string, separator: string): string =>
    `read_csv('${folder}/part-*', header = false, delim = '${separator}', all_varchar = true)`;

  const sparkOutput = join(scratch, 'spark');
  const spark = await measure(
    python,
    [join(PEER_SOURCES, 'left_join_spark.py'), users, transactions, sparkOutput],
    env,
  );

  const classes = join(scratch, 'classes');
  const libraries = readdirSync(jars).filter((jar) => /^(hadoop-client-|slf4j-api|jcl-over-slf4j)/.test(jar));
  const classPath = [classes, ...libraries.map((jar) => join(jars, jar))].join(delimiter);
  execFileSync('javac', ['-cp', classPath, '-d', classes, join(PEER_SOURCES, 'LeftJoin.java')], {
    stdio: 'ignore',
    env: { ...process.env, ...env },
  });
  const hadoopOutput = join(scratch, 'hadoop');
  const hadoop = await measure(
    'java',
    ['-Xmx8g', '-cp', classPath, 'LeftJoin', users, transactions, hadoopOutput],
    env,
  );

  return [
    // The script prints the query's own time, which leaves out Spark's start-up.
    {
      ...spark,
      name: 'Spark',
      seconds: Number(spark.stdout.trim().split('\n').at(-1)),
      answer: answerIn(sparkOutput, ','),
    },
    { ...hadoop, name: 'Hadoop', answer: answerIn(join(hadoopOutput, '2'), '\t') },
  ];
}

export function sparkPython(): string | undefined {
  return findPython('import pyspark');
}

/** The variables for a program of a conda environment that is not active, which has its own Java. */
export function javaBeside(program: string): NodeJS.ProcessEnv {
  const home = join(dirname(program), '../lib/jvm');
  const own = { JAVA_HOME: home, PATH: [dirname(program), process.env.PATH].join(delimiter) };
  return { SPARK_LOCAL_IP: '127.0.0.1', PYTHONDONTWRITEBYTECODE: '1', ...(existsSync(home) && own) };
}
