// Writers of the formats that DuckDB has none for. Each takes a CSV file with a header, and with no quotes in it.
import { execFileSync } from 'node:child_process';
import { closeSync, mkdirSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import snappy from 'snappyjs';
import { writeContainer } from '../engine/formats/avro/container.ts';
import { KB } from '../engine/units.ts';

export type Packer = (csv: string, path: string, types: readonly string[]) => void;

const SNAPPY_BLOCK_BYTES = 256 * KB;
const OFFICE = 'http://schemas.openxmlformats.org';

export const bzip2: Packer = (csv, path) => {
  const output = openSync(path, 'w');
  execFileSync('bzip2', ['--stdout', csv], { stdio: ['ignore', output, 'inherit'] });
  closeSync(output);
};

export const zip: Packer = (csv, path) => {
  execFileSync('zip', ['--quiet', '--junk-paths', path, csv]);
};

export const hadoopSnappy: Packer = (csv, path) => {
  const text = readFileSync(csv);
  const pieces: Buffer[] = [];
  for (let start = 0; start < text.length; start += SNAPPY_BLOCK_BYTES) {
    const block = text.subarray(start, start + SNAPPY_BLOCK_BYTES);
    const packed = snappy.compress(block);
    const lengths = Buffer.alloc(8);
    lengths.writeUInt32BE(block.length);
    lengths.writeUInt32BE(packed.length, 4);
    pieces.push(lengths, packed);
  }
  writeFileSync(path, Buffer.concat(pieces));
};

/** Its DECIMALs are written with two digits after the point. */
export const avro: Packer = (csv, path, types) => {
  const [names = [], ...rows] = cellsOf(csv);
  const cents = (text: string): Buffer =>
    Buffer.from(Number(text.replace('.', '')).toString(16).padStart(8, '0'), 'hex');
  const columns = types.map((type) => {
    if (type === 'VARCHAR') return { type: 'string', encode: String };
    if (type === 'BIGINT') return { type: 'long', encode: BigInt };
    return { type: { type: 'bytes', logicalType: 'decimal', precision: 18, scale: 2 }, encode: cents };
  });
  const schema = { type: 'record', name: 'Row', fields: columns.map(({ type }, at) => ({ name: names[at], type })) };
  const records = rows.map((cells) =>
    Object.fromEntries(cells.map((cell, at) => [names[at], columns[at]?.encode(cell)])),
  );
  writeFileSync(path, writeContainer(schema, records));
};

export const xlsx: Packer = (csv, path, types) => {
  const cell = (value: string, row: number, at: number): string => {
    const reference = `r="${String.fromCharCode(65 + at)}${row + 1}"`;
    const isText = row === 0 || types[at] === 'VARCHAR';
    return isText
      ? `<c ${reference} t="inlineStr"><is><t>${value}</t></is></c>`
      : `<c ${reference}><v>${value}</v></c>`;
  };
  const rows = cellsOf(csv).map(
    (cells, row) => `<row r="${row + 1}">${cells.map((value, at) => cell(value, row, at)).join('')}</row>`,
  );
  const link = (kind: string, target: string): string =>
    `<Relationships><Relationship Id="a" Type="${OFFICE}/officeDocument/2006/relationships/${kind}" Target="${target}"/></Relationships>`;
  const parts = {
    '_rels/.rels': link('officeDocument', 'xl/workbook.xml'),
    'xl/_rels/workbook.xml.rels': link('worksheet', 'sheet.xml'),
    'xl/workbook.xml': '<workbook><sheets><sheet name="Sales" r:id="a"/></sheets></workbook>',
    'xl/sheet.xml': `<worksheet><sheetData>${rows.join('')}</sheetData></worksheet>`,
  };
  const folder = `${path}.parts`;
  for (const [name, xml] of Object.entries(parts)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), xml);
  }
  execFileSync('zip', ['--quiet', resolve(path), ...Object.keys(parts)], { cwd: folder });
  rmSync(folder, { recursive: true });
};

function cellsOf(csv: string): string[][] {
  return readFileSync(csv, 'utf8')
    .trimEnd()
    .split('\n')
    .map((line) => line.split(','));
}
