// Runs the left-join example with its input, work area and output in a MinIO that lasts as long as this script.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createStore } from '../engine/store/index.ts';
import { startMinio } from './minio.ts';

const EXAMPLE = 'examples/left-join';
const BUCKET = 's3://shop';
const TABLES = ['users', 'transactions'];

async function fanjoin(...args: string[]): Promise<void> {
  const [status] = await once(spawn(process.execPath, ['dist/cli.js', ...args], { stdio: 'inherit' }), 'exit');
  if (status !== 0) process.exit(status ?? 1);
}

// Exiting is what stops MinIO and deletes its data.
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));

await using minio = await startMinio().catch(({ message }: Error) => {
  console.error(message);
  process.exit(1);
});
// The user's own profile, session or endpoints must not lead anywhere else.
for (const name of Object.keys(process.env)) if (name.startsWith('AWS_')) delete process.env[name];
Object.assign(process.env, minio.env);
await minio.createBucket('shop');

const store = createStore();
for (const table of TABLES) {
  const folder = `${process.cwd()}/${EXAMPLE}/data/${table}`;
  for await (const { path } of store.list(folder)) {
    await store.write(`${BUCKET}/${table}${path.slice(folder.length)}`, { concat: [path] });
  }
}
console.error(`MinIO is at ${minio.endpoint}, with the tables in ${BUCKET}/.`);

const output = `${BUCKET}/results/locations.csv`;
const tables = TABLES.flatMap((table) => ['--table', `${table}=${BUCKET}/${table}/`]);
await fanjoin('run', `${EXAMPLE}/job.yaml`, ...tables, '--work', `${BUCKET}/work/`, '--output', output);
for await (const chunk of store.read(output)) process.stdout.write(chunk);
