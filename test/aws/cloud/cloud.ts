import { spawn } from 'node:child_process';
import { realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import {
  DescribeExecutionCommand,
  GetExecutionHistoryCommand,
  ListExecutionsCommand,
  SFNClient,
  StartExecutionCommand,
} from '@aws-sdk/client-sfn';
import { Client as MinioClient } from 'minio';
import { vi } from 'vitest';
import { createStore } from '../../../engine/store/index.ts';
import { fanjoin } from '../../support/command.ts';
import { findProgram, hasProgram } from '../../support/needs.ts';
import { ACCOUNT, gateway, isAllowed, serve } from './gateway.ts';
import { eventSource, lambdaFunction } from './lambda.ts';

export const hasMoto = hasProgram(
  'moto_server',
  'micromamba install -c conda-forge moto antlr-python-runtime jsonpath-ng',
);

/**
 * Creates a synthesised stack in moto, whose Step Functions runs the stack's own bundle, with MinIO as S3. moto sends
 * no events, so this makes them as EventBridge would and delivers them wherever the stack's rules say.
 */
export async function deploy(stack, minio) {
  const functions = new Map();
  const cloud = { intercept: undefined, interfere: undefined, undelivered: [] };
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
      interfere: (action) => cloud.interfere?.(action),
    });
  }
  for (const bucket of created.buckets) await minio.createBucket(bucket);
  for (const bucket of created.directoryBuckets) await createOpenBucket(bucket, minio);
  for (const config of created.functions) {
    const folder = join(stack.assembly.directory, `asset.${config.Asset.replace('.zip', '')}`);
    functions.set(config.FunctionArn, lambdaFunction(config, folder, gateways[config.Role].endpoint));
  }
  const queues = new Map(
    created.mappings.map((mapping) => [
      mapping.EventSourceArn,
      eventSource(functions.get(mapping.FunctionArn), mapping),
    ]),
  );
  const roleNamed = (name) => Object.keys(created.roles).find((role) => role.includes(name));

  const deliver = async (source, type, detail) => {
    const envelope = { version: '0', account: ACCOUNT, region: 'us-east-1', time: new Date().toISOString() };
    const event = { ...envelope, source, 'detail-type': type, detail };
    moto.stdin.write(`${JSON.stringify(event)}\n`);
    for (const target of await reply()) {
      const { error } = await (queues.get(target)?.(JSON.stringify(event)) ?? functions.get(target).invoke(event));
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

  const commandAs = (role, ...args) =>
    fanjoin([...args, '--stack', stack.stackName], { env: { AWS_ENDPOINT_URL: gateways[roleNamed(role)].endpoint } });

  return Object.assign(cloud, {
    ...connection,
    outputs: created.outputs,
    endpoint: created.endpoint,
    stepFunctions,
    logs: () => [motoLog, ...[...functions.values()].map(({ log }) => log())].map((log) => log.slice(-3000)).join('\n'),
    executions,
    deliver,
    /** Starts an execution, and gives its description once it has ended. */
    async execute(name, input) {
      const start = { stateMachineArn: connection.stateMachine, name, input: JSON.stringify(input) };
      const { executionArn } = await stepFunctions.send(new StartExecutionCommand(start));
      const ended = async () => (await executions()).find((run) => run.name === name && run.status !== 'RUNNING');
      await vi.waitUntil(ended, { timeout: 300_000, interval: 300 });
      return stepFunctions.send(new DescribeExecutionCommand({ executionArn }));
    },
    history: async ({ executionArn }) =>
      (await stepFunctions.send(new GetExecutionHistoryCommand({ executionArn }))).events,
    function: (handler) => [...functions.values()].find(({ config }) => config.Handler === handler),
    policiesOf: (role) => created.roles[roleNamed(role)],
    calls: () => Object.values(gateways).flatMap(({ calls }) => calls),
    /** Runs the command with only the permissions of one of the stack's roles. */
    commandAs,
    command: (...args) => commandAs('Runner', ...args),
    /** Writes an object, unless it is there already, and gives a function that sends its event. */
    async put(path, body, spell = (key) => key) {
      if (body !== undefined) await store.write(path, body);
      const { bytes: size, version } = await store.head(path);
      return announce('Object Created', path, { size, etag: JSON.parse(version) }, spell);
    },
    /** Sends what the stack's one schedule sends for this time, if its role may. */
    async fire(scheduledTime) {
      const [{ Target }] = created.schedules;
      if (!(await isAllowed(created.roles[Target.RoleArn], 'sqs:SendMessage', Target.Arn))) throw new Error('Denied');
      const body = Target.Input.replace('<aws.scheduler.scheduled-time>', scheduledTime);
      const { error } = await queues.get(Target.Arn)(body);
      if (error) cloud.undelivered.push({ body, error });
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

/** With MinIO's own client, since AWS's takes the name for that of a real directory bucket. */
async function createOpenBucket(bucket, { endpoint, env }) {
  const { hostname: endPoint, port } = new URL(endpoint);
  const keys = { accessKey: env.AWS_ACCESS_KEY_ID, secretKey: env.AWS_SECRET_ACCESS_KEY };
  const client = new MinioClient({ endPoint, port: Number(port), useSSL: false, ...keys });
  const Statement = [{ Effect: 'Allow', Principal: '*', Action: 's3:*', Resource: `arn:aws:s3:::${bucket}/*` }];
  await client.makeBucket(bucket);
  await client.setBucketPolicy(bucket, JSON.stringify({ Version: '2012-10-17', Statement }));
}
