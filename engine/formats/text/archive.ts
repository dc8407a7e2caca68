import { FanjoinError } from '../../errors.ts';
import type { Pinned } from '../../model/object.ts';
import type { Store } from '../../store/store.ts';
import { MAGIC_BYTES, refuseForeign } from '../foreign.ts';
import { ByteStream } from './byte-stream.ts';

const ZIP = /^504b(0304|0506)/;
/** As in a folder, and so also what macOS adds to an archive. */
const SKIPPED = /(^|\/)[._][^/.]/;

/** The texts in a file: itself, or each file in it if it is a zip archive. */
export async function* textsIn(raw: ByteStream, object: Pinned, store: Store): AsyncGenerator<ByteStream> {
  if (!ZIP.test((await raw.peek(4)).toString('hex'))) {
    yield raw;
    return;
  }
  const start = await raw.peek(MAGIC_BYTES);
  await raw.close();
  refuseForeign(start, raw.path);
  const { zipMembers } = await import('../compression/zip.ts');
  const members = await zipMembers(object, store);
  if (members.some(({ name }) => name === '[Content_Types].xml')) {
    const advice = "If it is a workbook, set the table's format to xlsx.";
    throw new FanjoinError('data', `${raw.path} is an Office document, and not text.\n${advice}`);
  }
  const texts = members.filter(({ name, bytes }) => bytes > 0 && !SKIPPED.test(name));
  if (texts.length === 0) throw new FanjoinError('data', `${raw.path} is an archive with no file of data in it.`);
  for (const member of texts) yield new ByteStream(`${raw.path}/${member.name}`, member.read());
}
