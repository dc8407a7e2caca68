import { spawn } from 'node:child_process';
import { realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { DescribeExecutionCommand, ListExecutionsCommand, SFNClient } from '@aws-sdk/client-sfn';
import { createStore } from '../../../engine/store/index.ts';
import { fanjoin } from '../../support/command.ts';
import { findProgram } from '../../support/needs.ts';
import { ACCOUNT, gateway, serve } from './gateway.ts';
import { lambdaFunction } from './lambda.ts';

/**
 * Creates a synthesised stack in moto, whose Step Functions runs the stack's own bundle, with MinIO as S3. moto sends
 * no events, so this makes them as EventBridge would and delivers them wherever the stack's rules say.
 */
export async function deploy(stack, minio) {
  const functions = new Map();
  const cloud = { intercept: undefined, undelivered: [] };
  const lambdaApi = await serve(async ({ url }, body, response) => {
    const event = JSON.parse(body.toString());
    const target = functions.get(decodeURIComponent(url.split('/')[3]));
    const { result, error } = (await cloud.intercept?.(event)) ?? (await target.invoke(event));
    response.writeHead(200, error && { 'X-Amz-Function-Error': 'Unhandled' }).end(JSON.stringify(error ?? result));
  });

  const python = join(dirname(realpathSync(findProgram('moto_server'))), 'python');
  const script = fileURLToPath(new URL('deploy.py', import.meta.url));
  const moto = spawn(python, ['-W', 'ignore', script, stack.stackName, stack.templateFullPath], {
    env: { ...process.env, AWS_DEFAULT_REGION: 'us-east-1', AWS_ENDPOINT_URL: undefined, MOTO_PORT: lambdaApi.port },
  });
  let motoLog = '';
  moto.stderr.on('data', (text) => (motoLog += text));
  const lines = createInterface(moto.stdout)[Symbol.asyncIterator]();
  const reply = async () => JSON.parse((await lines.next()).value ?? (await Promise.reject(new Error(motoLog))));
  const created = await reply();

  const connection = JSON.parse(Object.entries(created.outputs).find(([key]) => key.includes('Connection'))[1]);
  const gateways = {};
  for (const [role, policies] of Object.entries(created.roles)) {
    gateways[role] = await gateway(policies, {
      minio: minio.endpoint,
      moto: created.endpoint,
      stackId: created.stackId,
    });
  }
  for (const bucket of created.buckets) await minio.createBucket(bucket);
  for (const config of created.functions) {
    const folder = join(stack.assembly.directory, `asset.${config.Asset.replace('.zip', '')}`);
    functions.set(config.FunctionArn, lambdaFunction(config, folder, gateways[config.Role].endpoint));
  }
  const roleNamed = (name) => Object.keys(created.roles).find((role) => role.includes(name));

  const deliver = async (source, type, detail) => {
    const envelope = { version: '0', account: ACCOUNT, region: 'us-east-1', time: new Date().toISOString() };
    const event = { ...envelope, source, 'detail-type': type, detail };
    moto.stdin.write(`${JSON.stringify(event)}\n`);
    for (const target of await reply()) {
      const { error } = await functions.get(target).invoke(event);
      if (error) cloud.undelivered.push({ event, error });
    }
  };

  const stepFunctions = new SFNClient({ endpoint: created.endpoint });
  const executions = async () =>
    (await stepFunctions.send(new ListExecutionsCommand({ stateMachineArn: connection.stateMachine }))).executions;
  const announced = new Set();
  const announceEnds = async () => {
    for (const { executionArn, status } of await executions()) {
      if (status === 'RUNNING' || announced.has(executionArn)) continue;
      announced.add(executionArn);
      const detail = await stepFunctions.send(new DescribeExecutionCommand({ executionArn }));
      await deliver('aws.states', 'Step Functions Execution Status Change', detail);
    }
  };
  const announcer = setInterval(() => announceEnds().catch(() => {}), 500);

  let sequence = 0;
  const store = createStore();
  const announce = (type, path, object, spell) => {
    const [, name, key] = /^s3:\/\/([^/]+)\/(.*)$/.exec(path);
    const sequencer = (++sequence).toString(16).padStart(18, '0');
    const detail = { version: '0', bucket: { name }, object: { key: spell(key), sequencer, ...object } };
    return () => deliver('aws.s3', type, detail);
  };

  return Object.assign(cloud, {
    ...connection,
    outputs: created.outputs,
    stepFunctions,
    logs: () => [motoLog, ...[...functions.values()].map(({ log }) => log())].map((log) => log.slice(-3000)).join('\n'),
    executions,
    function: (handler) => [...functions.values()].find(({ config }) => config.Handler === handler),
    policiesOf: (role) => created.roles[roleNamed(role)],
    calls: () => Object.values(gateways).flatMap(({ calls }) => calls),
    /** Runs the command with only the permissions of the stack's `Runner` role. */
    command: (...args) =>
      fanjoin([...args, '--stack', stack.stackName], {
        env: { AWS_ENDPOINT_URL: gateways[roleNamed('Runner')].endpoint },
      }),
    /** Writes an object, unless it is there already, and gives a function that sends its event. */
    async put(path, body, spell = (key) => key) {
      if (body !== undefined) await store.write(path, body);
      const { bytes: size, version } = await store.head(path);
      return announce('Object Created', path, { size, etag: JSON.parse(version) }, spell);
    },
    async remove(path) {
      await store.delete([path]);
      return announce('Object Deleted', path, {}, (key) => key);
    },
    stop() {
      clearInterval(announcer);
      moto.kill('SIGKILL');
      for (const part of [...functions.values(), ...Object.values(gateways), lambdaApi]) part.stop();
    },
  });
}
