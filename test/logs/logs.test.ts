import { gzipSync } from 'node:zlib';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { inspect } from '../../cli/inspect.ts';
import { Normalizer } from '../../engine/formats/text/normalize.ts';
import { folderWith } from '../support/files.ts';
import { runInProcess } from '../support/in-process.ts';
import { sortedLines } from '../support/rows.ts';
import { read } from '../tables/read.ts';
import { ALB, CLOUDTRAIL, cloudfrontLog, S3_ACCESS, VPC_FLOW } from './samples.ts';

const lines = (...records) => `${records.join('\n')}\n`;
const trail = (...events) => gzipSync(JSON.stringify({ Records: events }));

const normalized = vi.spyOn(Normalizer.prototype, 'add');
afterEach(() => normalized.mockClear());

async function answer(files, sql, keys = {}) {
  return sortedLines((await runInProcess({ sql, tables: { t: { path: folderWith(files), ...keys } } })).result);
}

/** Every row as an object without its NULLs. DuckDB must read the files unaided, and our own parser must agree. */
async function recordsOf(files, odd) {
  const { rows, types } = await read(files);
  expect(normalized).not.toHaveBeenCalled();
  const parsed = await read({ ...files, zz: odd }, { maxBadRows: 1 });
  expect(normalized).toHaveBeenCalled();
  expect(parsed.rows.slice(0, rows.length)).toEqual(rows);
  const entries = (row) => Object.keys(types).flatMap((name, at) => (row[at] === null ? [] : [[name, row[at]]]));
  return { types, records: rows.map((row) => Object.fromEntries(entries(row))) };
}

describe("a load balancer's log", () => {
  test('has the columns of its lines, however many fields each file has', async () => {
    const files = {
      'a.log.gz': gzipSync(lines(ALB.https)),
      'b.log': lines(ALB.older, ALB.spaced, ALB.unparsed),
      'c.log': lines(`${ALB.https} "yet to come" 7`),
    };
    const { types, records } = await recordsOf(files, lines(ALB.https, 'cut short'));
    const [https, older, spaced, unparsed, wider] = records;
    expect(types).toMatchObject({ time: 'TIMESTAMP', elb_status_code: 'INTEGER', sent_bytes: 'BIGINT' });
    expect(https).toMatchObject({
      time: '2018-07-02 22:23:00.186641',
      client_ip: '192.168.131.39',
      client_port: '2817',
      target_port: '80',
      target_processing_time: '0.048',
      sent_bytes: '57',
      request_verb: 'GET',
      request_url: 'https://www.example.com:443/',
      request_proto: 'HTTP/1.1',
      domain_name: 'www.example.com',
      request_creation_time: '2018-07-02 22:22:48.364',
      target_status_code_list: '200',
      conn_trace_id: 'TID_1234abcd5678ef90',
      request_transform_status: 'TransformSuccess',
    });
    expect(wider).toEqual(https);
    expect(older).toMatchObject({ elb_status_code: '502', lambda_error_reason: 'LambdaInvalidResponse' });
    expect(['target_ip', 'target_status_code', 'domain_name', 'conn_trace_id'].filter((name) => name in older)).toEqual(
      [],
    );
    expect(spaced).toMatchObject({ client_ip: '2001:db8::7', request_url: 'http://example.com:80/a b?c=\\x22' });
    expect(unparsed).toMatchObject({ client_ip: '2001:db8::7', client_port: '80' });
    expect(Object.keys(unparsed).filter((name) => /request_(verb|url|proto)|agent/.test(name))).toEqual([]);
  });

  test('is split, and read beside the test file that AWS leaves', async () => {
    const files = {
      ELBAccessLogTestFile:
        'Enable AccessLog for ELB: app/my-loadbalancer/50dc6c495c0c9188 at 2018-07-02T22:00:00.000Z',
      'elasticloadbalancing/a.log': lines(ALB.https, ALB.older, ALB.https, ALB.older),
    };
    const { rows, receipt } = await read(files, { select: ['elb_status_code'], splitSize: 700 });
    expect(rows.flat().sort()).toEqual(['200', '200', '502', '502']);
    expect(receipt.stages[0].tasks).toBeGreaterThan(3);
  });

  test('names a file of another kind', () =>
    expect(read({ a: lines(ALB.https), conn_log: '2023-10-04T17:05:15Z 1.2.3.4 80\n' })).rejects.toThrow(
      /conn_log, line 1: .*narrow tables\.t\.path/s,
    ));
});

describe("a bucket's access log", () => {
  test('has the columns of its lines', async () => {
    const files = {
      a: lines(`${S3_ACCESS.current} - "yet to come" 7`),
      b: lines(S3_ACCESS.older, S3_ACCESS.lifecycle),
    };
    const { records } = await recordsOf(files, lines(S3_ACCESS.quotes));
    expect(records).toMatchObject([
      { requestdatetime: '2019-02-06 00:00:38', httpstatus: '200', bytessent: '113', aclrequired: 'Yes' },
      { key: 's3-dg.pdf', request_uri: 'PUT /mybucket/s3-dg.pdf HTTP/1.1', objectsize: '4406583', totaltime: '41754' },
      { requester: 'AmazonS3', operation: 'S3.EXPIRE.OBJECT', objectsize: '5', versionid: 'v1' },
    ]);
  });

  test('may have quotes in a user agent', async () => {
    const { rows } = await read(
      { a: lines(S3_ACCESS.older, S3_ACCESS.quotes) },
      { select: ['useragent', 'errorcode'] },
    );
    expect(rows[1]).toEqual(['say "hi" ""twice"', 'NoSuchKey']);
  });
});

describe("CloudFront's log", () => {
  test('has the columns that its files list', async () => {
    const files = { 'a.gz': gzipSync(cloudfrontLog(26, ['200', '000'])), 'b.gz': gzipSync(cloudfrontLog(33, ['404'])) };
    const { types, records } = await recordsOf(files, cloudfrontLog(33, ['200']).repeat(2));
    expect(Object.keys(types)).toHaveLength(33);
    expect(types).toMatchObject({ date: 'DATE', time: 'TIME', cs_referrer: 'VARCHAR', sc_range_end: 'BIGINT' });
    expect(records).toMatchObject([
      { date: '2019-12-04', time: '21:02:31', cs_host: 'd111111abcdef8.cloudfront.net', time_taken: '0.001' },
      { sc_status: '0' },
      { sc_status: '404', c_port: '11040', sc_content_len: '78' },
    ]);
  });

  test('is plain text to a job that names its columns', async () => {
    const columns = ['d', 't', 'edge', 'b'];
    expect(await answer({ a: cloudfrontLog(4, ['1', '2']) }, 'SELECT sum(b) FROM t', { columns })).toEqual(['784']);
    await expect(read({ a: cloudfrontLog(4, ['1']) }, { columns, format: 'cloudfront' })).rejects.toThrow(
      /own columns/,
    );
  });
});

describe('flow logs', () => {
  test('have the columns that their files list, or else the default ones', async () => {
    const files = {
      'a.log.gz': gzipSync(lines(VPC_FLOW.header, VPC_FLOW.accepted, VPC_FLOW.noData)),
      'b.log': lines('tcp-flags bytes ecs-task-id srcaddr', '18 5 t1 10.0.0.1'),
      'c.log': lines(VPC_FLOW.accepted),
    };
    const { types, records } = await recordsOf(files, lines(VPC_FLOW.header, VPC_FLOW.noData, VPC_FLOW.header));
    expect(types).toMatchObject({ account_id: 'VARCHAR', dstport: 'INTEGER', start: 'BIGINT', tcp_flags: 'INTEGER' });
    expect(records[0]).toMatchObject({ srcaddr: '172.31.16.139', dstport: '22', bytes: '4249', log_status: 'OK' });
    expect(Object.values(records[1]).join(' ')).toBe(
      '2 012345678901 eni-1235b8ca123456789 1431280876 1431280934 NODATA',
    );
    expect(records[2]).toEqual({ srcaddr: '10.0.0.1', bytes: '5', tcp_flags: '18', ecs_task_id: 't1' });
    expect(records[3]).toEqual(records[0]);
  });
});

describe('a trail', () => {
  const files = {
    'CloudTrail-Digest/d.json.gz': gzipSync(
      '{"awsAccountId":"1","digestStartTime":"2023-07-19T21:00:00Z","logFiles":[{}]}',
    ),
    'CloudTrail/a.json.gz': trail(CLOUDTRAIL.user, CLOUDTRAIL.denied),
    'CloudTrail/b.json': JSON.stringify({ Records: [CLOUDTRAIL.denied] }, null, 2),
  };

  test('has a row for each event', async () => {
    const { types, records } = await recordsOf(files, trail({ ...CLOUDTRAIL.user, eventTime: 'soon' }));
    expect(types).toMatchObject({ eventtime: 'TIMESTAMP', readonly: 'BOOLEAN', requestparameters: 'JSON' });
    expect(records).toMatchObject([
      { eventversion: '1.08', eventtime: '2023-07-19 21:17:28', sessioncredentialfromconsole: 'true' },
      { eventversion: '1.10', errorcode: 'AccessDenied', readonly: 'true' },
      { eventname: 'GetObject' },
    ]);
    const sql = `SELECT DISTINCT useridentity.accountid, useridentity.sessioncontext.attributes.mfaauthenticated,
      resources[1].arn, requestparameters ->> 'bucketName' FROM t`;
    expect(await answer(files, sql)).toEqual([',,arn:aws:s3:::b,b]', '012345678901,false,,']);
  });

  test('is JSON to a job that unnests Records, but not to one that only has such an alias', async () => {
    const one = { 'a.json.gz': files['CloudTrail/a.json.gz'] };
    const unnested = 'SELECT r.eventName FROM (SELECT unnest(Records) AS r FROM t)';
    expect(await answer(one, unnested)).toEqual(['GetObject', 'StartInstances']);
    expect(await answer(one, 'SELECT r.eventName FROM t, unnest(t.records) u(r)')).toHaveLength(2);
    expect(await answer(one, 'SELECT count(*) AS records FROM t ORDER BY records')).toEqual(['2']);
  });

  test('is not what S3 sends to a function', async () => {
    const event = { eventVersion: '2.1', eventSource: 'aws:s3', eventTime: '2023-07-19T21:17:28.000Z' };
    expect(Object.keys((await read({ 'a.json.gz': trail(event) })).types)).toEqual(['Records']);
  });
});

test('inspect names the log', async () => {
  expect(await inspect('logs/', { path: [folderWith({ a: lines(ALB.https) })] })).toMatch(/client_ip.*format: alb/s);
});
