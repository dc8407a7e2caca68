import { NUMBER_FORMATS, styleOf } from './cells.ts';

/** Lower numbers are the formats that a spreadsheet has built in. */
const FIRST_FORMAT_ID = 164;

const SCHEMAS = 'http://schemas.openxmlformats.org';
export const SPREADSHEET = `xmlns="${SCHEMAS}/spreadsheetml/2006/main"`;
const RELATIONSHIPS = `${SCHEMAS}/officeDocument/2006/relationships`;
export const DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n';

function relationships(targets: Readonly<Record<string, string>>): string {
  const links = Object.entries(targets).map(
    ([type, target]) => `<Relationship Id="${type}" Type="${RELATIONSHIPS}/${type}" Target="${target}"/>`,
  );
  return `<Relationships xmlns="${SCHEMAS}/package/2006/relationships">${links.join('')}</Relationships>`;
}

function contentType(part: string, kind: string): string {
  return `<Override PartName="/xl/${part}.xml" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.${kind}+xml"/>`;
}

function styles(): string {
  const list = (name: string, items: readonly string[]): string =>
    `<${name} count="${items.length}">${items.join('')}</${name}>`;
  const font = (weight: string): string => `<font>${weight}<sz val="11"/><name val="Calibri"/></font>`;
  const fill = (pattern: string): string => `<fill><patternFill patternType="${pattern}"/></fill>`;
  const formats = NUMBER_FORMATS.map((code, at) => `<numFmt numFmtId="${FIRST_FORMAT_ID + at}" formatCode="${code}"/>`);
  const cells = NUMBER_FORMATS.map((_, at) => {
    const fontId = at === styleOf('header') ? 1 : 0;
    return `<xf numFmtId="${FIRST_FORMAT_ID + at}" fontId="${fontId}" fillId="0" borderId="0" xfId="0" applyNumberFormat="1" applyFont="1"/>`;
  });
  return [
    `<styleSheet ${SPREADSHEET}>`,
    list('numFmts', formats),
    list('fonts', ['', '<b/>'].map(font)),
    list('fills', ['none', 'gray125'].map(fill)),
    list('borders', ['<border><left/><right/><top/><bottom/><diagonal/></border>']),
    list('cellStyleXfs', ['<xf numFmtId="0" fontId="0" fillId="0" borderId="0"/>']),
    list('cellXfs', cells),
    list('cellStyles', ['<cellStyle name="Normal" xfId="0" builtinId="0"/>']),
    '</styleSheet>',
  ].join('');
}

/** The files of a workbook that do not depend on its rows. */
export const FIXED_PARTS = {
  '[Content_Types].xml': [
    `<Types xmlns="${SCHEMAS}/package/2006/content-types">`,
    '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>',
    '<Default Extension="xml" ContentType="application/xml"/>',
    contentType('workbook', 'sheet.main'),
    contentType('worksheets/sheet1', 'worksheet'),
    contentType('styles', 'styles'),
    '</Types>',
  ].join(''),
  '_rels/.rels': relationships({ officeDocument: 'xl/workbook.xml' }),
  'xl/workbook.xml': `<workbook ${SPREADSHEET} xmlns:r="${RELATIONSHIPS}"><sheets><sheet name="Result" sheetId="1" r:id="worksheet"/></sheets></workbook>`,
  'xl/_rels/workbook.xml.rels': relationships({ worksheet: 'worksheets/sheet1.xml', styles: 'styles.xml' }),
  'xl/styles.xml': styles(),
};
