import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import validate from 'asl-validator';
import { CfnParameter, Duration, Size, Stack, Validations } from 'aws-cdk-lib';
import { Key } from 'aws-cdk-lib/aws-kms';
import { RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { AwsSolutionsChecks } from 'cdk-nag';
import { Fanjoin } from 'fanjoin/cdk';
import { beforeAll, describe, expect, test } from 'vitest';
import { folderWith } from '../support/files.ts';
import { hasProgram } from '../support/needs.ts';
import { assetIn, machineOfLibrary, resourcesOf, synthesise } from './support.ts';

const hasLinter = hasProgram('cfn-lint', 'pip install cfn-lint');
const propertiesOf = (stack, type) => resourcesOf(stack, type).map(({ Properties }) => Properties);
const withProps = (props) => synthesise((stack) => new Fanjoin(stack, 'Joins', props));
const copy = (from, output) => ({ sql: 'FROM t', tables: { t: from }, output });
// W3005: CDK itself makes a function depend on a role that it also refers to, which is harmless.
const lint = (template) => spawnSync('cfn-lint', [template, '--ignore-checks', 'W3005'], { encoding: 'utf8' });
const scheduled = (schedule, more) => ({
  jobs: { a: { ...copy('in/', 'out/$day/'), schedule: { cron: '0 1 * * ? *', ...schedule }, ...more } },
});
const worker = (stack) =>
  propertiesOf(stack, 'AWS::Lambda::Function').find(({ Handler }) => Handler === 'worker.handler');

describe("the checkout's app", () => {
  const out = folderWith();
  const template = join(out, 'Fanjoin.template.json');
  beforeAll(() => {
    const env = { ...process.env, AWS_ACCESS_KEY_ID: undefined, AWS_SECRET_ACCESS_KEY: undefined, HOME: folderWith() };
    execFileSync('npx', ['--offline', 'cdk', 'synth', '--quiet', '--output', out], { env, stdio: 'pipe' });
  });

  test("synthesises with no credentials, and ships DuckDB's library for x86-64 Linux", () => {
    expect(machineOfLibrary(out)).toEqual(['x86-64', 'x86-64']);
    expect(existsSync(join(assetIn(out), 'THIRD-PARTY-NOTICES.txt'))).toBe(true);
  });

  test.runIf(hasLinter)('passes cfn-lint', () => {
    expect(lint(template)).toMatchObject({ status: 0, stdout: '' });
  });

  test('passes asl-validator', () => {
    const stack = { template: JSON.parse(readFileSync(template, 'utf8')) };
    const [{ DefinitionString }] = propertiesOf(stack, 'AWS::StepFunctions::StateMachine');
    const arn = 'arn:aws:lambda:us-east-1:123456789012:function:worker';
    const text = DefinitionString['Fn::Join'][1].map((part) => (typeof part === 'string' ? part : arn)).join('');
    const { isValid, errorsText } = validate(JSON.parse(text));
    expect(isValid, errorsText()).toBe(true);
  });
});

test('with no props it fits a new account, keeps its buckets, and passes cdk-nag', () => {
  let report;
  const stack = synthesise((scope, app) => {
    new Fanjoin(scope, 'Joins');
    const checks = new AwsSolutionsChecks(app);
    const validate = checks.validate.bind(checks);
    checks.validate = (context) => (report = validate(context));
    Validations.of(app).addPlugins(checks);
  });
  expect(report).toMatchObject({ success: true, violations: [] });
  expect(worker(stack)).toMatchObject({ MemorySize: 3008, Runtime: 'nodejs24.x', Architectures: ['x86_64'] });
  expect(JSON.stringify(stack.template)).not.toMatch(/ReservedConcurrent|VpcConfig|ImageUri|"Resource":"\*"/);
  expect(resourcesOf(stack, 'AWS::S3::Bucket').map((bucket) => bucket.DeletionPolicy)).toEqual([
    'RetainExceptOnCreate',
    'RetainExceptOnCreate',
  ]);
  const expiring = propertiesOf(stack, 'AWS::S3::Bucket').map(({ LifecycleConfiguration }) =>
    LifecycleConfiguration.Rules.flatMap((rule) => (rule.ExpirationInDays ? rule.Prefix : [])),
  );
  expect(expiring).toEqual([[], ['data/', 'cache/', 'runs/', 'requests/']]);
});

test('a burst of events leaves a new account room for its tasks', () => {
  const stack = withProps({});
  const [{ ScalingConfig, EventSourceArn }] = propertiesOf(stack, 'AWS::Lambda::EventSourceMapping');
  expect(ScalingConfig).toEqual({ MaximumConcurrency: 2 });
  const changes = propertiesOf(stack, 'AWS::Events::Rule').filter(
    ({ EventPattern }) => EventPattern.source[0] === 'aws.s3',
  );
  expect(changes.flatMap(({ Targets }) => Targets.map(({ Arn }) => Arn))).toEqual([EventSourceArn]);
});

test('an Express bucket expires its objects, under the same key, and passes cfn-lint', () => {
  const stack = synthesise(
    (scope) => new Fanjoin(scope, 'Joins', { expressZone: 'use1-az4', encryptionKey: new Key(scope, 'OwnKey') }),
  );
  const [bucket] = propertiesOf(stack, 'AWS::S3Express::DirectoryBucket');
  expect(bucket).toMatchObject({
    LocationName: 'use1-az4',
    LifecycleConfiguration: { Rules: [{ ExpirationInDays: 7 }] },
  });
  expect(JSON.stringify(bucket.BucketEncryption)).toContain('OwnKey');
  const [{ PolicyDocument }] = propertiesOf(stack, 'AWS::S3Express::BucketPolicy');
  expect(PolicyDocument.Statement).toMatchObject([{ Principal: { Service: 'lifecycle.s3.amazonaws.com' } }]);
  if (hasLinter) expect(lint(stack.templateFullPath)).toMatchObject({ status: 0, stdout: '' });
});

test('a scheduled job has a schedule in its zone, and no change starts it', () => {
  const schedule = { cron: '30 2 ? * MON-FRI *', timeZone: 'America/New_York', params: { day: 'today' } };
  const stack = withProps({ jobsFolder: false, jobs: { daily: { ...copy('in/', 'out/$day/'), schedule } } });
  expect(propertiesOf(stack, 'AWS::Scheduler::Schedule')).toMatchObject([
    {
      ScheduleExpression: 'cron(30 2 ? * MON-FRI *)',
      ScheduleExpressionTimezone: 'America/New_York',
      FlexibleTimeWindow: { Mode: 'OFF' },
      Target: { DeadLetterConfig: { Arn: expect.anything() } },
    },
  ]);
  expect(JSON.stringify(stack.template)).not.toContain('"aws.s3"');
  if (hasLinter) expect(lint(stack.templateFullPath)).toMatchObject({ status: 0, stdout: '' });
});

test('props reach the function, and keys are granted', () => {
  const stack = synthesise((scope) => {
    const lake = new Bucket(scope, 'Lake', { encryptionKey: new Key(scope, 'LakeKey') });
    new Fanjoin(scope, 'Joins', {
      encryptionKey: new Key(scope, 'OwnKey'),
      dataKeys: [Key.fromKeyArn(scope, 'Old', 'arn:aws:kms:us-east-1:123456789012:key/old')],
      memorySize: Size.gibibytes(10),
      diskSize: Size.gibibytes(2),
      timeout: Duration.minutes(2),
      requesterPays: ['feed', 'archive'],
      logRetention: RetentionDays.ONE_WEEK,
      jobs: { copy: copy(lake.s3UrlForObject(`${new CfnParameter(scope, 'Day').valueAsString}/*.csv`), 'out/') },
    });
  });
  expect(worker(stack)).toMatchObject({ MemorySize: 10_240, EphemeralStorage: { Size: 2048 }, Timeout: 120 });
  expect(Object.values(worker(stack).Environment.Variables)).toContainEqual({ Ref: 'Day' });
  expect(worker(stack).Environment.Variables.FANJOIN_REQUESTER_PAYS).toBe('feed,archive');
  expect(propertiesOf(stack, 'AWS::Logs::LogGroup')).toEqual([{ RetentionInDays: 7 }, { RetentionInDays: 7 }]);
  const policy = propertiesOf(stack, 'AWS::IAM::Policy').find(({ PolicyName }) => PolicyName.includes('Worker'));
  const keys = policy.PolicyDocument.Statement.filter(({ Action }) => Action.includes('kms:Decrypt'));
  for (const name of ['LakeKey', 'OwnKey', 'key/old']) expect(JSON.stringify(keys)).toContain(name);
  // Through the app's own construct, so that no second resource can undo it.
  expect(Object.keys(stack.template.Resources).filter((id) => /^LakeNotifications[0-9A-F]+$/.test(id))).toHaveLength(1);
  expect(JSON.stringify(stack.template)).not.toContain('FANJOIN_LATE_0_/');
});

test("a bucket may be another stack's, and a stack may have two constructs", () => {
  const stack = synthesise((scope, app) => {
    const bucket = new Bucket(new Stack(app, 'Storage'), 'Lake');
    new Fanjoin(scope, 'One', { bucket, jobs: { copy: copy('in/', 'out/') } });
    new Fanjoin(scope, 'Two', { bucket, read: ['in/'] });
  });
  expect(resourcesOf(stack, 'AWS::StepFunctions::StateMachine')).toHaveLength(2);
  expect(JSON.stringify(worker(stack).Environment)).toContain('Storage');
});

test.each([
  [{ jobs: { a: { ...copy('in/', 'out/'), sql: 'SELEC 1' } } }, /Job "a".*syntax/is],
  [{ jobs: { a: { ...copy('in/', 'out/'), sql: 'FROM u' } } }, /Job "a".*\bu\b/s],
  [{ jobs: { a: copy('/etc/in.csv', 'out/') } }, /local path/],
  [{ jobs: { a: copy('in/') } }, /needs an output/],
  [{ jobs: { a: copy('in/', 'in/out/') } }, /would read its output/],
  [{ jobs: { a: copy('x/', 'y/'), b: { ...copy('y/', 'x/b/'), waitFor: '_SUCCESS' } } }, /a → b → a/],
  [{ jobs: { a: 'missing.yaml' } }, /no job file/],
  [{ jobs: { 'a b': copy('in/', 'out/') } }, /name is up to 60/],
  [{ read: ['logs/*'] }, /no wildcard/],
  [{ expressZone: 'us-east-1a' }, /id of an Availability Zone/],
  [scheduled({ cron: '30 2 * * *' }), /six fields/],
  [scheduled({ cron: '30 2 * * MON *' }), /six fields/],
  [scheduled({ cron: '30 2 * * ? *', timeZone: 'Europe/Oslo' }), /would miss a day each year/],
  [scheduled({ timeZone: 'Oslo' }), /IANA name/],
  [scheduled({ timezone: 'Europe/Oslo' }), /schedule takes cron, timeZone/],
  [scheduled({ params: { day: 'tomorrow' } }), /today or yesterday/],
  [scheduled({ params: { dya: 'today' } }, { params: { day: '2026-01-01' } }), /no \$dya/],
  [scheduled({}), /\$day/],
  [{ concurrency: 0 }, /concurrency must be/],
])('synthesis refuses %j', (props, message) => {
  expect(() => withProps(props)).toThrow(message);
});

test("a param in an output's path is granted for any value, and a triggered job must have one", () => {
  const job = copy('s3://raw/t/', 's3://out/$$/dt=$day/');
  const stack = withProps({ jobs: { daily: { ...job, trigger: false } } });

  // biome-ignore lint/suspicious/noTemplateCurlyInString: this is how IAM escapes a dollar sign
  expect(JSON.stringify(propertiesOf(stack, 'AWS::IAM::Policy'))).toContain(':out/${$}/dt=*/*"');
  expect(() => withProps({ jobs: { daily: job } })).toThrow('$day has no value');
});
