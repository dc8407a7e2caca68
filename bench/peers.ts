import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type Measurement, measure } from './measure.ts';

const SOURCES = fileURLToPath(new URL('peers/', import.meta.url));

export interface PeerRun extends Measurement {
  readonly name: string;
  /** How DuckDB reads its answer. */
  readonly answer: string;
}

/** The join on Spark and on Hadoop, whose jars come with pyspark. None if pyspark is not installed. */
export async function runPeers(users: string, transactions: string, scratch: string): Promise<PeerRun[]> {
  const jars = pysparkJars();
  if (jars === undefined) return [];
  const answerIn = (folder: string, separator: string): string =>
    `read_csv('${folder}/part-*', header = false, delim = '${separator}', all_varchar = true)`;

  const sparkOutput = join(scratch, 'spark');
  const spark = await measure('python', [join(SOURCES, 'left_join_spark.py'), users, transactions, sparkOutput], {
    SPARK_LOCAL_IP: '127.0.0.1',
  });

  const classes = join(scratch, 'classes');
  const libraries = readdirSync(jars).filter((jar) => /^(hadoop-client-|slf4j-api|jcl-over-slf4j)/.test(jar));
  const classPath = [classes, ...libraries.map((jar) => join(jars, jar))].join(delimiter);
  execFileSync('javac', ['-cp', classPath, '-d', classes, join(SOURCES, 'LeftJoin.java')], { stdio: 'ignore' });
  const hadoopOutput = join(scratch, 'hadoop');
  const hadoop = await measure('java', ['-Xmx8g', '-cp', classPath, 'LeftJoin', users, transactions, hadoopOutput]);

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

function pysparkJars(): string | undefined {
  try {
    const script = 'import pyspark; print(pyspark.__path__[0])';
    return join(execFileSync('python', ['-c', script], { encoding: 'utf8', stdio: 'pipe' }).trim(), 'jars');
  } catch {
    return undefined;
  }
}
