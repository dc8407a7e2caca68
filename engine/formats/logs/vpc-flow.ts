import { VPC_FLOW_COLUMNS } from './entries.ts';
import { fieldsByHeader } from './fields.ts';
import { lineLog } from './line-log.ts';

/** VPC flow logs as text. A file in S3 names its fields, and one that does not has those of the default format. */
export const vpcFlow = lineLog(([first = '']) => {
  const hasHeader = /^[a-z][a-z -]*$/.test(first);
  const names = hasHeader ? first.trim().replaceAll('-', '_').split(' ') : VPC_FLOW_COLUMNS.map(({ name }) => name);
  return {
    delimiter: ' ',
    quote: '',
    headerLines: hasHeader ? 1 : 0,
    columns: names.map((name, field) => ({ name, field })),
    // Where files have been concatenated.
    remarks: hasHeader ? [first] : [],
    fieldsOf: fieldsByHeader(' ', names.length),
  };
});
