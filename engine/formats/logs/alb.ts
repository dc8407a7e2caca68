import { ALB_COLUMNS } from './entries.ts';
import { spacedFields } from './fields.ts';
import { type LogColumn, lineLog } from './line-log.ts';

type Part = NonNullable<LogColumn['part']>;

/** The fields up to the trace id, which the first load balancers wrote. */
const LEAST_FIELDS = 18;

const ip: Part = {
  of: (address) => address.slice(0, Math.max(0, address.lastIndexOf(':'))).replace(/^[[\]]+|[[\]]+$/g, ''),
  sql: (address) => `trim(left(${address}, -1 - length(${port.sql(address, '')})), '[]')`,
};
const port: Part = {
  of: (address) => address.slice(address.lastIndexOf(':') + 1),
  sql: (address) => `split_part(${address}, ':', -1)`,
};
const verb: Part = {
  of: (request) => request.split(' ', 1)[0] ?? '',
  sql: (request) => `split_part(${request}, ' ', 1)`,
};
/** A request that could not be parsed is written `- - - `. */
const protocol: Part = {
  of: (request) => request.replace(/ $/, '').split(' ').at(-1) ?? '',
  sql: (request) => `split_part(${withoutLastSpace(request)}, ' ', -1)`,
};
/** It may hold spaces. */
const url: Part = {
  of: (request) => request.replace(/ $/, '').split(' ').slice(1, -1).join(' '),
  sql: (request) => `array_to_string(string_split(${withoutLastSpace(request)}, ' ')[2:-2], ' ')`,
};

function withoutLastSpace(text: string): string {
  return `if(suffix(${text}, ' '), left(${text}, -1), ${text})`;
}

const PARTS: Readonly<Record<string, Part>> = {
  client_ip: ip,
  client_port: port,
  target_ip: ip,
  target_port: port,
  request_verb: verb,
  request_url: url,
  request_proto: protocol,
};

const columns: LogColumn[] = [];
for (const { name } of ALB_COLUMNS) {
  const part = PARTS[name];
  const sharesField = part === port || part === url || part === protocol;
  columns.push({ name, part, field: (columns.at(-1)?.field ?? -1) + (sharesField ? 0 : 1) });
}

/** The access log of an Application Load Balancer. */
export const alb = lineLog(() => ({
  delimiter: ' ',
  quote: '"',
  headerLines: 0,
  columns,
  // The test files that AWS puts in the bucket when logging is turned on.
  remarks: ['Enable '],
  fieldsOf(line) {
    // A quote inside a field is written `\x22`.
    const fields = spacedFields(line);
    if (!fields) return 'a quote is never closed';
    const isRecord = fields.length >= LEAST_FIELDS && /^[a-z]/.test(line);
    return isRecord ? fields : "it is not a line of a load balancer's access log";
  },
}));
