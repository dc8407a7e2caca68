import type { ScanColumn, Settings } from '../../model/scan.ts';
import type { Fault, RowFault } from '../../model/scan-report.ts';
import { formatBytes } from '../../units.ts';
import { aOrAn, show } from '../../wording.ts';
import { NULL_MARKER } from '../values/notation.ts';
import { MAX_RECORD_BYTES } from './byte-stream.ts';

export function undecodable({ table }: Settings): Fault {
  return {
    reason: 'it has bytes that are not UTF-8',
    hint: `Set tables.${table}.encoding to the file's, such as windows-1252.`,
    systematic: true,
  };
}

export function tooLong({ table }: Settings): Fault {
  return {
    reason: `the record is longer than the limit of ${formatBytes(MAX_RECORD_BYTES)}, or a quote in it is never closed`,
    hint: `If quotes are ordinary characters, set tables.${table}.quote: "".`,
    fatal: true,
  };
}

/** A value that is not of its column's declared type. */
export function misfit(column: ScanColumn, value: string, settings: Settings): RowFault {
  const reason = `${show(value)} is not ${aOrAn(column.rule.type)}`;
  return {
    column: column.name,
    value,
    reason,
    hint: misfitHint(column, value, settings),
    systematic: NULL_MARKER.test(value.trim()),
  };
}

function misfitHint({ name, rule }: ScanColumn, value: string, { table, nulls = [''] }: Settings): string {
  const key = `tables.${table}`;
  if (NULL_MARKER.test(value.trim())) {
    return `If it means "no value", set ${key}.nulls: [${[...nulls, value].map(show).join(', ')}].`;
  }
  if (rule.kind === 'date' || rule.kind === 'timestamp') {
    return `Set ${key}.${rule.kind}Format to its spelling, or change ${key}.types.`;
  }
  if (value.includes('%')) {
    return `To drop the symbol, declare it VARCHAR and convert it in the SQL: regexp_replace(${name}, '[^0-9.-]', '', 'g')::${rule.type}.`;
  }
  return `Nothing is rounded or dropped to make it fit: change ${key}.types${/\d,\d/.test(value) ? ' or decimalSeparator' : ''}.`;
}
