import { posix } from 'node:path';
import { FanjoinError } from '../../errors.ts';
import type { Pinned } from '../../model/object.ts';
import type { Store } from '../../store/store.ts';
import { formatBytes, MB } from '../../units.ts';
import { type Member, zipMembers } from '../compression/zip.ts';
import { type Calendar, type NumberStyle, styleOf } from './number-formats.ts';
import { type Attributes, unescapeXml, type Visitor, visit } from './xml.ts';

/** All but the sheets is held in memory. */
const MAX_PART_BYTES = 256 * MB;

export interface Workbook {
  readonly path: string;
  readonly sheets: readonly Sheet[];
  /** The text that cells refer to by number. */
  readonly strings: readonly string[];
  readonly styles: readonly NumberStyle[];
  readonly calendar: Calendar;
  /** Its writer leaves formulas for the spreadsheet to work out. */
  readonly isUncalculated: boolean;
}

export interface Sheet {
  readonly name: string;
  readonly isHidden: boolean;
  readonly part: Member;
}

export async function openWorkbook(object: Pinned, store: Store): Promise<Workbook> {
  const { path } = object;
  const parts = new Map((await zipMembers(object, store)).map((member) => [member.name.toLowerCase(), member]));
  const smallPart = (name = ''): Member | undefined => {
    const part = parts.get(name);
    if (!part || part.bytes <= MAX_PART_BYTES) return part;
    throw new FanjoinError(
      'data',
      `${path}: ${part.name} expands past the limit of ${formatBytes(MAX_PART_BYTES)}.\nSave the sheet as CSV.`,
    );
  };
  const linksOf = (owner: string): Promise<Link[]> => {
    const folder = posix.dirname(owner);
    return readLinks(smallPart(posix.join(folder, '_rels', `${posix.basename(owner)}.rels`)), folder, path);
  };
  const targetOf = (links: readonly Link[], kind: string): string | undefined =>
    links.find((link) => link.kind === kind)?.target;

  const main = targetOf(await linksOf(''), 'officeDocument') ?? '';
  const elements = main.endsWith('.xml') ? await elementsOf(smallPart(main), path) : new Map<string, Attributes[]>();
  if (!elements.has('workbook')) {
    throw new FanjoinError(
      'data',
      `${path} is not an .xlsx workbook.\nIf it is another kind, such as .xlsb, save it as .xlsx or CSV.`,
    );
  }
  const links = await linksOf(main);
  const sheets = (elements.get('sheet') ?? []).flatMap((sheet) => {
    const [, id] = Object.entries(sheet).find(([key]) => key.endsWith(':id')) ?? [];
    const link = links.find((one) => one.id === id && one.kind === 'worksheet');
    const part = link && parts.get(link.target);
    if (link && !part) throw new FanjoinError('data', `${path} is damaged: it lacks ${link.target}.`);
    return part ? [{ name: unescapeXml(sheet.name), isHidden: /hidden/i.test(sheet.state ?? ''), part }] : [];
  });
  const isSet = (element: string, key: string): boolean => /^(1|true)$/.test(elements.get(element)?.[0]?.[key] ?? '');
  return {
    path,
    sheets,
    strings: await readStrings(smallPart(targetOf(links, 'sharedStrings')), path),
    styles: await readStyles(smallPart(targetOf(links, 'styles')), path),
    calendar: isSet('workbookPr', 'date1904') ? 1904 : 1900,
    isUncalculated: isSet('calcPr', 'fullCalcOnLoad'),
  };
}

interface Link {
  readonly id?: string;
  readonly kind: string;
  /** A part's name, in lower case. */
  readonly target: string;
}

async function readLinks(part: Member | undefined, folder: string, path: string): Promise<Link[]> {
  const links = (await elementsOf(part, path)).get('Relationship') ?? [];
  return links.map(({ Id: id, Type: type = '', Target: target }) => ({
    id,
    kind: posix.basename(type),
    target: posix.resolve('/', folder, unescapeXml(target)).slice(1).toLowerCase(),
  }));
}

/** The attributes of each element of a part, by the element's name. */
async function elementsOf(part: Member | undefined, path: string): Promise<Map<string, Attributes[]>> {
  const elements = new Map<string, Attributes[]>();
  await visit(part, path, {
    open(name, attributes) {
      if (!elements.has(name)) elements.set(name, []);
      elements.get(name)?.push(attributes());
    },
  });
  return elements;
}

async function readStrings(part: Member | undefined, path: string): Promise<string[]> {
  const strings: string[] = [];
  const runs = new TextRuns();
  await visit(part, path, {
    open: (name) => runs.open(name),
    close(name, text) {
      if (name === 'si') strings.push(runs.take());
      else runs.close(name, text);
    },
  });
  return strings;
}

async function readStyles(part: Member | undefined, path: string): Promise<NumberStyle[]> {
  const codes = new Map<number, string>();
  const ids: number[] = [];
  let section = '';
  await visit(part, path, {
    open(name, attributes) {
      if (/^(numFmts|cellXfs|cellStyleXfs|dxfs)$/.test(name)) section = name;
      else if (section === 'cellXfs' && name === 'xf') ids.push(Number(attributes().numFmtId ?? 0));
      else if (section === 'numFmts' && name === 'numFmt') {
        const { numFmtId, formatCode } = attributes();
        codes.set(Number(numFmtId), unescapeXml(formatCode));
      }
    },
  });
  return ids.map((id) => styleOf(id, codes.get(id)));
}

/** Joins the runs of a text that is in several fonts, without the readings that Japanese editions add. */
export class TextRuns implements Visitor {
  #text = '';
  #isReading = false;

  open(name: string): void {
    if (name === 'rPh') this.#isReading = true;
  }

  close(name: string, text: string): void {
    if (name === 'rPh') this.#isReading = false;
    else if (name === 't' && !this.#isReading) this.#text += unescapeXml(text);
  }

  take(): string {
    const text = this.#text;
    this.#text = '';
    return text;
  }
}
