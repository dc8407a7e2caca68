import { COMPRESSED } from '../../model/scan.ts';

/** The ways in which folders spell dates, longest first. */
const DATED = [
  '%Y/%m/%d/%H',
  '%Y/%m/%d',
  '%Y-%m-%d/%H',
  '%Y-%m-%d-%H',
  '%Y-%m-%dT%H',
  '%Y-%m-%d',
  '%Y_%m_%d',
  '%Y%m%d/%H',
  '%Y%m%d',
  '%Y/%m',
  '%Y-%m',
];
const FIELDS: Record<string, string> = {
  '%Y': '(?:19|20)\\d\\d',
  '%m': '(?:0[1-9]|1[0-2])',
  '%d': '(?:0[1-9]|[12]\\d|3[01])',
  '%H': '(?:[01]\\d|2[0-3])',
};
const DATED_FOLDERS = new RegExp(
  `(?<=^|/)(?:${DATED.map((format) => `(${format.replace(/%./g, (field) => FIELDS[field] ?? field)})`).join('|')})/`,
);
const ID = /(?=[a-f-]*\d)[\da-f]{8}(-?[\da-f]{4}){0,}[\da-f]*/gi;

/** What a folder has in common with the others of its table: `logs/2026/06/14/` gives `logs/{day:%Y/%m/%d}/`. */
export function folderPattern(folder: string): string {
  const date = DATED_FOLDERS.exec(folder);
  const general = (names: string): string =>
    plain(names)
      .replace(/(?<=^|\/)([^/=]+)=[^/]*/g, '$1=*')
      .replace(/(?<=^|\/)(\d+|[\da-f-]{16,})(?=\/)/gi, '*');
  if (!date) return general(folder);
  const format = DATED[date.slice(1).findIndex((group) => group !== undefined)] ?? '';
  const column = format.includes('%H') ? 'hour' : format.includes('%d') ? 'day' : 'month';
  return `${general(folder.slice(0, date.index))}{${column}:${format}}/${general(folder.slice(date.index + date[0].length))}`;
}

/** The same for a file: `orders_2026_06.csv.gz` gives `orders_[0-9]*.csv.gz`. */
export function namePattern(name: string): string {
  const extension = extensionOf(name);
  const stem = plain(name.slice(0, name.length - extension.length));
  return stem.replace(ID, '*').replace(/\d+([-_:.T]\d+)*/g, '[0-9]*') + extension;
}

/** With its dot, and with that of its compression. */
export function extensionOf(name: string): string {
  const [compression = ''] = COMPRESSED.exec(name) ?? [];
  const [own = ''] = /\.[a-z][a-z\d]{0,7}$/i.exec(name.slice(0, name.length - compression.length)) ?? [];
  return own + compression;
}

/** A glob that matches a name with characters that mean something in a glob. */
function plain(text: string): string {
  return text.replace(/[*[\]{}\\]/g, '?');
}
