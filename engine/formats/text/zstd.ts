import { ZSTDDecoder } from 'zstddec/stream';
import { newChunk } from '../../store/chunks.ts';
import { KB, MB } from '../../units.ts';

/** libzstd's streaming interface, in WebAssembly. A pointer or a size is 32 bits, and a negative result is an error. */
interface Libzstd {
  readonly memory: { readonly buffer: ArrayBuffer };
  malloc(bytes: number): number;
  free(pointer: number): void;
  ZSTD_createDCtx(): number;
  ZSTD_freeDCtx(context: number): void;
  /** 0 at the end of a frame whose checksum, if it has one, is right. */
  ZSTD_decompressStream(context: number, output: number, input: number): number;
}

export class ZstdError extends Error {}

/** By libzstd's error code. */
const REASONS: Record<number, string> = {
  16: 'its window is over 128 MB: compress it again without --long',
  22: 'incorrect checksum',
  32: 'it needs a dictionary',
  64: 'there is not enough memory for its window',
};

const INPUT_BYTES = 256 * KB;
const OUTPUT_BYTES = MB;
/** Two buffer descriptions, each a pointer, a size and a position. */
const HEADER_BYTES = 24;

/** The package's own loop ignores errors, so only its build of the library is used. */
const libzstd = new Promise<Libzstd>((resolve, reject) => {
  class Loader extends ZSTDDecoder {
    override _init(loaded: Parameters<ZSTDDecoder['_init']>[0]): void {
      super._init(loaded);
      resolve(loaded.instance.exports as Libzstd);
    }
  }
  new Loader().init().catch(reject);
});

export async function* unzstd(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const zstd = await libzstd;
  const context = zstd.ZSTD_createDCtx();
  const header = zstd.malloc(HEADER_BYTES + INPUT_BYTES + OUTPUT_BYTES);
  const [input, output] = [header + HEADER_BYTES, header + HEADER_BYTES + INPUT_BYTES];
  // Made afresh each time, since the memory moves when it grows.
  const heap = (start: number, length: number): Buffer => Buffer.from(zstd.memory.buffer, start, length);
  const descriptions = (): Int32Array => new Int32Array(zstd.memory.buffer, header, HEADER_BYTES / 4);
  let status = 0;
  try {
    for await (const chunk of chunks) {
      for (let taken = 0; taken < chunk.length; ) {
        const offered = chunk.copy(heap(input, INPUT_BYTES), 0, taken);
        descriptions().set([output, OUTPUT_BYTES, 0, input, offered, 0]);
        status = zstd.ZSTD_decompressStream(context, header, header + HEADER_BYTES / 2);
        if (status < 0) throw new ZstdError(REASONS[-status] ?? 'corrupt data');
        const [, , written = 0, , , read = 0] = descriptions();
        taken += read;
        const text = newChunk(written);
        heap(output, written).copy(text);
        yield text;
      }
    }
    if (status !== 0) throw new ZstdError('unexpected end of file');
  } finally {
    zstd.free(header);
    zstd.ZSTD_freeDCtx(context);
  }
}
