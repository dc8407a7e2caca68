import { FanjoinError } from '../../errors.ts';
import { fieldsByHeader } from './fields.ts';
import { type LogColumn, lineLog } from './line-log.ts';

const FIELDS = '#Fields:';

/** A viewer that hung up before the response has the status `000`, which as it stands is a code and no number. */
const status: LogColumn['part'] = {
  of: (code) => (code === '000' ? '0' : code),
  sql: (code) => `if(${code} = '000', '0', ${code})`,
};

/** CloudFront's standard log, each file of which lists its own fields. */
export const cloudfront = lineLog((lines, path) => {
  const at = lines.findIndex((line) => line.startsWith(FIELDS));
  const header = lines[at];
  if (header === undefined) {
    const advice = "If it is not part of the table, narrow the table's path.";
    throw new FanjoinError('data', `${path} is not a CloudFront log: it has no ${FIELDS} line.\n${advice}`);
  }
  const names = header.slice(FIELDS.length).trim().split(/\s+/).map(columnName);
  return {
    delimiter: '\t',
    quote: '',
    headerLines: at + 1,
    columns: names.map((name, field) => ({ name, field, part: name === 'sc_status' ? status : undefined })),
    // Where files have been concatenated.
    remarks: ['#Version:', header],
    fieldsOf: fieldsByHeader('\t', names.length),
  };
});

function columnName(field: string): string {
  const name = field.toLowerCase().replace(/\W+/g, '_').replace(/_$/, '');
  return name === 'cs_referer' ? 'cs_referrer' : name;
}
