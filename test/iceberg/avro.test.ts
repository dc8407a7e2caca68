import { expect, test } from 'vitest';
import { readBlocks, readHeader, writeContainer } from '../../engine/formats/avro/container.ts';
import { avroType } from '../../engine/formats/avro/types.ts';
import { range } from '../support/rows.ts';

const SCHEMA = { type: 'record', name: 'r', fields: [{ name: 'id', type: ['null', 'long'], 'field-id': 7 }] };

async function read(file) {
  const header = readHeader(file, 'f.avro');
  return { header, rows: await readBlocks(file.subarray(header.bytes), header, avroType(header.schema), 'f.avro') };
}

test('an Avro file keeps 64-bit numbers, and the attributes of its schema', async () => {
  const records = range(2500, (index) => ({ id: index === 3 ? null : 2n ** 63n - 1n - BigInt(index) }));

  const { header, rows } = await read(writeContainer(SCHEMA, records, { content: 'data' }));

  expect(rows.map(({ id }) => id)).toEqual(records.map(({ id }) => id));
  expect(header).toMatchObject({ schema: SCHEMA, metadata: { content: 'data' } });
});

test('an Avro file that is cut short anywhere but after its header is refused', async () => {
  const file = writeContainer(SCHEMA, [{ id: 1n }, { id: 2n }]);
  const { bytes } = readHeader(file, 'f.avro');

  for (const length of range(file.length, (index) => index).filter((length) => length !== bytes)) {
    await expect(read(file.subarray(0, length))).rejects.toThrow('f.avro cannot be read as an Avro file');
  }
});
