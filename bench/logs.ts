// AWS's logs, about 1 GB of text each. DuckDB is told their dialect and fields, and fanjoin nothing.
import { literal } from '../engine/duckdb/sql-text.ts';
import type { Case } from './cases.ts';
import type { Input } from './inputs.ts';

const CLOUDFRONT_FIELDS =
  'date time x-edge-location sc-bytes c-ip cs-method cs(Host) cs-uri-stem sc-status cs(Referer) cs(User-Agent) cs-uri-query cs(Cookie) x-edge-result-type x-edge-request-id x-host-header cs-protocol cs-bytes time-taken';
const VPC_FIELDS =
  'version account-id interface-id srcaddr dstaddr srcport dstport protocol packets bytes start end action log-status';

/** A log is generated as one column of whole lines. `read` gives what the queries use of it. */
const log = (options: string, read: (path: string) => string) => ({
  header: true,
  write: `FORMAT csv, HEADER false, QUOTE '', ESCAPE '', ${options}`,
  read,
});

/** `wanted` has a name and a type by field, counted from 0. */
function delimited(width: number, options: string, wanted: Record<number, string>): (path: string) => string {
  const columns = Array.from({ length: width }, (_, field) => {
    const [name = `f${field}`, type = 'VARCHAR'] = wanted[field]?.split(' ') ?? [];
    return `${name}: ${literal(type)}`;
  });
  return (path) =>
    `read_csv(${path}, auto_detect = false, header = false, nullstr = '-', ${options}, columns = {${columns}})`;
}

const above = (header: string): string => `PREFIX ${literal(`${header}\n`)}, SUFFIX '\n'`;
const GZIP = "COMPRESSION 'gzip'";
const SPACED = `delim = ' ', quote = '"'`;

export const LOG_FORMATS = {
  alb: log(GZIP, delimited(30, SPACED, { 1: 'time TIMESTAMP', 8: 'elb_status_code INTEGER', 11: 'sent_bytes BIGINT' })),
  's3-access': log(
    "COMPRESSION 'none'",
    delimited(27, SPACED, { 7: 'operation', 10: 'httpstatus INTEGER', 12: 'bytessent BIGINT' }),
  ),
  cloudfront: log(
    `${GZIP}, ${above(`#Version: 1.0\n#Fields: ${CLOUDFRONT_FIELDS}`)}`,
    delimited(19, "delim = '\t', quote = '', skip = 2", {
      0: 'date DATE',
      3: 'sc_bytes BIGINT',
      8: 'sc_status INTEGER',
    }),
  ),
  'vpc-flow': log(
    `${GZIP}, ${above(VPC_FIELDS)}`,
    delimited(14, "delim = ' ', quote = '', skip = 1", { 6: 'dstport INTEGER', 9: 'bytes BIGINT', 12: 'action' }),
  ),
  cloudtrail: log(`${GZIP}, NEW_LINE ',\n', PREFIX '{"Records":[', SUFFIX ']}'`, (path) => {
    const events = 'STRUCT(eventName VARCHAR, errorCode VARCHAR, userIdentity STRUCT(arn VARCHAR))[]';
    return `(SELECT r.* FROM (SELECT unnest(Records) AS r FROM read_json(${path}, columns = {Records: '${events}'})))`;
  }),
};

/** Each `{name}` in a line stands for one of these, of the row `i`. */
const VALUES: Readonly<Record<string, string>> = {
  instant: "strftime(TIMESTAMP '2026-01-01' + to_microseconds(i * 1234567), '%Y-%m-%dT%H:%M:%S.%fZ')",
  second: "strftime(TIMESTAMP '2026-01-01' + to_seconds(i), '%Y-%m-%dT%H:%M:%SZ')",
  tabbed: "strftime(TIMESTAMP '2026-01-01' + to_seconds(i), '%Y-%m-%d\t%H:%M:%S')",
  bracketed: "strftime(TIMESTAMP '2026-01-01' + to_seconds(i), '[%d/%b/%Y:%H:%M:%S +0000]')",
  epoch: '1767225600 + i',
  ip: "'10.0.' || hash(i, 1) % 256 || '.' || hash(i, 2) % 256",
  status: 'if(hash(i, 3) % 50 = 0, 503, 200)',
  bytes: 'hash(i, 4) % 100000',
  few: 'hash(i, 5) % 100',
  id: 'md5(i::VARCHAR)',
};

function logCase(format: keyof typeof LOG_FORMATS, line: string, rows: number, sql: string): Case {
  const parts = line.split(/\{(\w+)\}/).map((part, at) => (at % 2 === 0 ? literal(part) : VALUES[part]));
  const input: Input = {
    path: format,
    format,
    columns: { line: 'VARCHAR' },
    rows: (scale) => `SELECT concat(${parts.join(', ')}) FROM range(${Math.round(rows * scale)}) t(i)`,
    files: 500,
    extension: { 's3-access': 'log', cloudtrail: 'json.gz' }[format as string] ?? 'log.gz',
  };
  return { name: format, sql, tables: { log: input } };
}

export const LOG_CASES: readonly Case[] = [
  logCase(
    'alb',
    'https {instant} app/shop/50dc6c495c0c9188 {ip}:2817 10.0.0.1:80 0.001 0.048 0.000 {status} {status} 34 {bytes} "GET https://example.com:443/item/{few} HTTP/1.1" "Mozilla/5.0 (X11; Linux x86_64)" ECDHE-RSA-AES128-GCM-SHA256 TLSv1.2 arn:aws:elasticloadbalancing:us-east-2:123456789012:targetgroup/shop/73e2d6bc24d8a067 "Root=1-{id}" "example.com" "-" 1 {instant} "forward" "-" "-" "10.0.0.1:80" "{status}" "-" "-" TID_{few}',
    2.2e6,
    'SELECT time::DATE AS day, count_if(elb_status_code >= 500) AS errors, sum(sent_bytes) AS sent FROM log GROUP BY day',
  ),
  logCase(
    's3-access',
    '79a59df900b949e55d96a1e698fbacedfd6e09d98eacf8f8d5218e7cd47ef2be shop {bracketed} {ip} - {few}EXAMPLE REST.GET.OBJECT item/{few} "GET /shop/item/{few} HTTP/1.1" {status} - {bytes} {bytes} 7 6 "-" "aws-cli/2.15 Python/3.11" - {id} SigV4 ECDHE-RSA-AES128-GCM-SHA256 AuthHeader shop.s3.us-west-1.amazonaws.com TLSv1.2 - -',
    3e6,
    'SELECT operation, httpstatus, sum(bytessent) AS sent FROM log GROUP BY ALL',
  ),
  logCase(
    'cloudfront',
    '{tabbed} LAX1 {bytes} {ip} GET d111111abcdef8.cloudfront.net /item/{few} {status} - Mozilla/5.0%20(X11) - - Hit {id} example.com https 23 0.001'.replaceAll(
      ' ',
      '\t',
    ),
    5.5e6,
    'SELECT date, sc_status, sum(sc_bytes) AS sent FROM log GROUP BY ALL',
  ),
  logCase(
    'vpc-flow',
    '2 123456789010 eni-1235b8ca123456789 {ip} 172.31.16.21 20641 {few} 6 20 {bytes} {epoch} {epoch} ACCEPT OK',
    9e6,
    'SELECT dstport, action, sum(bytes) AS moved FROM log GROUP BY ALL',
  ),
  logCase(
    'cloudtrail',
    '{"eventVersion":"1.08","userIdentity":{"type":"IAMUser","arn":"arn:aws:iam::123456789012:user/u{few}","accountId":"123456789012"},"eventTime":"{second}","eventSource":"s3.amazonaws.com","eventName":"Call{status}","awsRegion":"us-east-1","sourceIPAddress":"{ip}","userAgent":"aws-cli/2.15 Python/3.11","requestParameters":{"bucketName":"shop","key":"item/{bytes}"},"responseElements":null,"eventID":"{id}","readOnly":true,"eventType":"AwsApiCall"}',
    2e6,
    'SELECT useridentity.arn AS arn, eventname AS name, count(*) AS calls, count(errorcode) AS errors FROM log GROUP BY ALL',
  ),
];
