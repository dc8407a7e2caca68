import { S3_ACCESS_COLUMNS } from './entries.ts';
import { spacedFields } from './fields.ts';
import { type LogColumn, lineLog } from './line-log.ts';

const TIME_FIELD = 2;
const COUNT = ' (\\d+|-)';
/** The version id and, since 2019, the host id, the signature's version and whatever has been added. */
const AFTER_AGENT = '[^" ]+(?: [^" ]+ (?:SigV\\w+|-)(?: .*)?)? ?';
/** S3 does not escape a quote in a request, a referrer or a user agent, so each ends where the rest of the line fits. */
const RECORD = new RegExp(
  `^(\\S+) (\\S+) (\\[\\S+) (\\S+\\])${' (\\S+)'.repeat(5)} (".*?"|-)${COUNT} (\\S+)${COUNT.repeat(4)} (".*?"|-) (".*?"|-) (${AFTER_AGENT})$`,
  's',
);

/** `[06/Feb/2019:00:00:38 +0000]` is two fields to a reader that cuts at spaces. */
const time: LogColumn['part'] = {
  of: (moment, zone) => `${moment} ${zone}`.slice(1, -1),
  sql: (moment, zone) => `(${moment} || ' ' || ${zone})[2:-2]`,
};

const columns = S3_ACCESS_COLUMNS.map(({ name }, position) => ({
  name,
  field: position > TIME_FIELD ? position + 1 : position,
  part: position === TIME_FIELD ? time : undefined,
}));

/** The server access log of an S3 bucket. */
export const s3Access = lineLog(() => ({
  delimiter: ' ',
  quote: '"',
  headerLines: 0,
  columns,
  remarks: [],
  timestampFormat: '%d/%b/%Y:%H:%M:%S +0000',
  fieldsOf(line) {
    const fields = RECORD.exec(line)?.slice(1);
    const rest = spacedFields(fields?.pop() ?? '');
    if (!fields || !rest) return "it is not a line of a bucket's access log";
    return [...fields.map((field) => (/^".*"$/s.test(field) ? field.slice(1, -1) : field)), ...rest];
  },
}));
