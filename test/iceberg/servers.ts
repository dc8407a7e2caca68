import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { pass, startProxy } from '../faults/proxy.ts';
import { folderWith } from '../support/files.ts';
import { hasProgram } from '../support/needs.ts';

export const hasSeaweed = hasProgram('weed', 'micromamba install -c conda-forge seaweedfs=4.18');
export const hasMoto = hasProgram('moto_server', 'micromamba install -c conda-forge moto');

async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

/** Starts a server that ends with this process at the latest, and waits until it answers at a URL. */
async function start(program, args, url) {
  const folder = folderWith();
  const { PATH, AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY } = process.env;
  const env = { PATH, HOME: folder, AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY };
  const server = spawn(program, args(folder), { cwd: folder, env });
  let log = '';
  for (const stream of [server.stdout, server.stderr])
    stream.on('data', (text) => (log = `${log}${text}`.slice(-2000)));
  const stop = () => server.kill('SIGKILL');
  process.once('exit', stop);
  while (!(await fetch(url).catch(() => undefined))) {
    if (server.exitCode !== null) throw new Error(`${program} did not start: ${log}`);
    await sleep(100);
  }
  return stop;
}

/** SeaweedFS: S3, and a REST catalog behind a proxy. */
export async function startSeaweed() {
  const names = ['master', 'volume', 'filer', 's3'].flatMap((part) => [`${part}.port`, `${part}.port.grpc`]);
  const [catalogPort, ...ports] = await freePorts(names.length + 1);
  const args = (folder) => [
    'server',
    ...['-ip=127.0.0.1', '-ip.bind=127.0.0.1', '-master.telemetry=false', '-master.volumeSizeLimitMB=64'],
    ...[`-dir=${folder}`, '-volume.max=64', '-master.electionTimeout=200ms', '-s3', `-s3.port.iceberg=${catalogPort}`],
    ...[`-filer.localSocket=${folder}/filer.sock`, `-s3.localSocket=${folder}/s3.sock`],
    ...names.map((name, position) => `-${name}=${ports[position]}`),
  ];
  const catalog = `http://127.0.0.1:${catalogPort}`;
  const stop = await start('weed', args, `${catalog}/v1/config`);
  const proxy = await startProxy(catalog);
  const s3 = `http://127.0.0.1:${ports[names.indexOf('s3.port')]}`;
  return { s3, proxy, stop: () => [proxy.stop(), stop()] };
}

/** moto's Glue, behind a proxy. moto takes an update from a stale version, so the proxy refuses one as Glue does. */
export async function startGlue() {
  const [port] = await freePorts(1);
  const moto = `http://127.0.0.1:${port}`;
  const stop = await start('moto_server', () => ['--host', '127.0.0.1', '--port', String(port)], `${moto}/moto-api/`);
  const versions = await startProxy(moto);
  let turn = Promise.resolve();
  const update = async (call) => {
    const { DatabaseName, TableInput, VersionId } = JSON.parse(call.body);
    const { authorization, 'content-type': type } = call.headers;
    const headers = { authorization, 'content-type': type, 'x-amz-target': 'AWSGlue.GetTable' };
    const body = JSON.stringify({ DatabaseName, Name: TableInput.Name });
    const { Table } = await (await fetch(moto, { method: 'POST', headers, body })).json();
    if (VersionId === undefined || VersionId === Table.VersionId) return pass(call);
    call.response.writeHead(400).end(JSON.stringify({ __type: 'ConcurrentModificationException', Message: 'Stale' }));
  };
  const inTurn = (call) => {
    turn = turn.catch(() => {}).then(() => update(call));
    return turn;
  };
  versions.choose = ({ headers }) => (headers['x-amz-target'] === 'AWSGlue.UpdateTable' ? inTurn : undefined);
  const proxy = await startProxy(versions.endpoint);
  return { proxy, stop: () => [proxy.stop(), versions.stop(), stop()] };
}
