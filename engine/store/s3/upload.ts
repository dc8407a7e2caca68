import { createHash, randomUUID } from 'node:crypto';
import {
  type CompletedPart,
  CompleteMultipartUploadCommand,
  CopyObjectCommand,
  CreateMultipartUploadCommand,
  PutObjectCommand,
  UploadPartCommand,
  UploadPartCopyCommand,
  type UploadPartRequest,
} from '@aws-sdk/client-s3';
import pMap from 'p-map';
import type { ObjectInfo } from '../../model/object.ts';
import { KB, MB, sum } from '../../units.ts';
import { isS3, isTableBucket } from '../paths.ts';
import { type Body, MissingObject, type Segment, type Store, type WriteOptions } from '../store.ts';
import { isDirectoryBucket } from './buckets.ts';
import { type Location, locate } from './client.ts';
import { withGathered } from './gather.ts';
import { headObject } from './lookup.ts';
import { type PlannedPart, planParts, type SizedSegment, sizeOf } from './part-plan.ts';
import { type S3Error, statusOf } from './refusals.ts';
import { type Attempt, type Connection, request, undefinedOn } from './request.ts';
import { abortRivals, abortUpload, openUploads } from './rival-uploads.ts';

const SINGLE_PUT_BYTES = 16 * MB;
const SINGLE_COPY_BYTES = 256 * MB;
const CRC32 = { ChecksumAlgorithm: 'CRC32' } as const;
/** Copying annotations, as S3 does by default, would take two more permissions. */
const BYTES_ONLY = { MetadataDirective: 'REPLACE', AnnotationDirective: 'EXCLUDE' } as const;
/** A smaller object may be one that is soon written again, and a hedge that arrived late would undo that. */
const LEAST_HEDGED_BYTES = MB;
const REQUESTS_AT_ONCE = 16;
const MOST_MULTIPART_ROUNDS = 10;
/** The slowest that sending, and S3's own copying and assembling, are expected to be. They set deadlines. */
const BYTES_PER_MS = { send: 0.25 * KB, copy: 8 * KB, assemble: 64 * KB };

/** One write of one object. */
export class Upload {
  readonly #s3: Connection;
  readonly #sources: Store;
  readonly #path: string;
  readonly #location: Location;
  readonly #id = randomUUID();
  readonly #metadata: Record<string, string>;
  readonly #condition: { IfMatch?: string; IfNoneMatch?: string } | undefined;
  /** Set if the write replaces an object, and must lose to one with a later stamp. */
  readonly #stamp: number | undefined;

  constructor(s3: Connection, sources: Store, path: string, { ifVersion, stamp }: WriteOptions) {
    this.#s3 = s3;
    this.#sources = sources;
    this.#path = path;
    this.#location = locate(path);
    this.#metadata = { 'fanjoin-write': this.#id, ...(stamp !== undefined && { 'fanjoin-stamp': String(stamp) }) };
    if (ifVersion !== undefined) this.#condition = ifVersion === null ? { IfNoneMatch: '*' } : { IfMatch: ifVersion };
    if (ifVersion) this.#stamp = stamp;
  }

  async write(body: Body): Promise<boolean> {
    const sources = await pMap(segmentsOf(body), (segment) => this.#describe(segment), {
      concurrency: REQUESTS_AT_ONCE,
    });
    const bytes = sum(sources, sizeOf);
    if (this.#stamp !== undefined) return this.#multipart(bytes > 0 ? planParts(sources) : [{ gather: [] }], bytes);
    const mayCopy = !isTableBucket(this.#path);
    const only = sources.length === 1 ? sources[0] : undefined;
    if (only instanceof Uint8Array) {
      if (bytes <= SINGLE_PUT_BYTES) return this.#put(only);
    } else if (mayCopy && only && isS3(only.path) && bytes <= SINGLE_COPY_BYTES && !this.#condition) {
      // Not every S3-compatible server honours a condition on a copy.
      return this.#copy(only);
    }
    if (bytes > SINGLE_PUT_BYTES) return this.#multipart(planParts(sources, mayCopy), bytes);
    const slices = sources.map((source) => ({ source, start: 0, end: sizeOf(source) }));
    return withGathered(slices, this.#sources, (gathered) => this.#put(gathered));
  }

  async #describe(segment: Segment): Promise<SizedSegment> {
    const source = typeof segment === 'string' ? await this.#sources.head(segment) : segment;
    if (!source) throw new MissingObject(segment as string);
    return source;
  }

  #request<T>(extraMs: number, send: (attempt: Attempt) => Promise<T>, hedgeBytes?: () => number): Promise<T> {
    return request(this.#s3, { action: 'write', path: this.#path, extraMs, hedgeBytes, send });
  }

  #send<T>(bytes: number, mayHedge: boolean, send: (attempt: Attempt) => Promise<T>): Promise<T> {
    return this.#request(bytes / BYTES_PER_MS.send, send, mayHedge ? () => bytes : undefined);
  }

  async #put(Body: Uint8Array): Promise<boolean> {
    const input = { ...this.#location, ...this.#condition, ...CRC32, Body, Metadata: this.#metadata };
    let attempts = 0;
    const mayHedge = this.#condition !== undefined || Body.length >= LEAST_HEDGED_BYTES;
    const reply = await this.#send(Body.length, mayHedge, ({ client, options }) => {
      attempts++;
      return client.send(new PutObjectCommand(input), options).catch(undefinedOn(404, 412));
    });
    return reply !== undefined || (attempts > 1 && this.#isOurs());
  }

  /** When a reply is lost, the repeat is refused because of the very object that the first attempt wrote. */
  async #isOurs(): Promise<boolean> {
    return (await headObject(this.#s3, this.#path))?.writeId === this.#id;
  }

  async #copy(source: ObjectInfo): Promise<boolean> {
    const input = { ...this.#location, ...copyOf(source), Metadata: this.#metadata };
    await this.#request(source.bytes / BYTES_PER_MS.copy, ({ client, options }) =>
      client.send(new CopyObjectCommand({ ...input, ...BYTES_ONLY }), options).catch(ifGone(source)),
    );
    return true;
  }

  async #multipart(parts: readonly PlannedPart[], bytes: number): Promise<boolean> {
    // CRC32 is much the cheaper check, but MinIO cannot copy a part into an upload that uses it.
    // A directory bucket takes no MD5.
    const crc = isDirectoryBucket(this.#location.Bucket) || parts.every((part) => 'gather' in part) ? CRC32 : undefined;
    for (let round = 1; round <= MOST_MULTIPART_ROUNDS; round++) {
      const { UploadId } = await this.#request(0, ({ client, options }) =>
        client.send(new CreateMultipartUploadCommand({ ...this.#location, ...crc, Metadata: this.#metadata }), options),
      );
      const upload = { ...this.#location, UploadId };
      let status: number | undefined;
      try {
        const send = (part: PlannedPart, i: number) => this.#part({ ...upload, ...crc, PartNumber: i + 1 }, part);
        const Parts = await pMap(parts, send, { concurrency: REQUESTS_AT_ONCE });
        if (!(await this.#mayComplete(UploadId))) return false;
        const complete = { ...upload, ...this.#condition, MultipartUpload: { Parts } };
        status = await this.#request(bytes / BYTES_PER_MS.assemble, ({ client, options }) =>
          client.send(new CompleteMultipartUploadCommand(complete), options).then(
            () => 200,
            // Under KMS, a late copy of a part has another ETag than the one that was recorded.
            (error) => (error.name === 'InvalidPart' ? 409 : (undefinedOn(404, 409, 412)(error) ?? statusOf(error))),
          ),
        );
      } catch (error) {
        const wasAborted =
          this.#stamp !== undefined && (await openUploads(this.#s3, this.#path))?.includes(UploadId) === false;
        if (!wasAborted) throw error;
      } finally {
        // A failure to abort would only hide the reason for giving up.
        if (status !== 200) await abortUpload(this.#s3, this.#path, UploadId).catch(() => {});
      }
      if (status === 200 || (await this.#isOurs())) return true;
      // After a conflict S3 wants the upload begun again.
      if (status !== 409 && this.#condition) return false;
    }
    throw new Error(`Cannot write ${this.#path}: other writes to it kept getting in the way.`);
  }

  async #mayComplete(uploadId: string | undefined): Promise<boolean> {
    if (this.#stamp === undefined) return true;
    if (!(await abortRivals(this.#s3, this.#path, uploadId))) return false;
    return ((await headObject(this.#s3, this.#path))?.stamp ?? 0) <= this.#stamp;
  }

  async #part(target: UploadPartRequest, part: PlannedPart): Promise<CompletedPart> {
    const { PartNumber } = target;
    if ('copy' in part) {
      const { source, start, end } = part.copy;
      // S3 takes a range only of an object that is over 5 MB.
      const CopySourceRange = end - start < source.bytes ? `bytes=${start}-${end - 1}` : undefined;
      const input = { ...target, ...copyOf(source), CopySourceRange };
      const { CopyPartResult } = await this.#request((end - start) / BYTES_PER_MS.copy, ({ client, options }) =>
        client.send(new UploadPartCopyCommand(input), options).catch(ifGone(source)),
      );
      return {
        PartNumber,
        ETag: CopyPartResult?.ETag,
        ChecksumCRC32: target.ChecksumAlgorithm && CopyPartResult?.ChecksumCRC32,
      };
    }
    const { ETag, ChecksumCRC32 } = await withGathered(part.gather, this.#sources, (Body) => {
      const ContentMD5 = target.ChecksumAlgorithm ? undefined : createHash('md5').update(Body).digest('base64');
      return this.#send(Body.length, true, ({ client, options }) =>
        client.send(new UploadPartCommand({ ...target, Body, ContentMD5 }), options),
      );
    });
    return { PartNumber, ETag, ChecksumCRC32: target.ChecksumAlgorithm && ChecksumCRC32 };
  }
}

function segmentsOf(body: Body): readonly Segment[] {
  if (typeof body === 'string') return [Buffer.from(body)];
  return body instanceof Uint8Array ? [body] : body.concat;
}

function copyOf({ path, version }: ObjectInfo): { CopySource: string; CopySourceIfMatch: string } {
  const CopySource = path.slice('s3://'.length).split('/').map(encodeURIComponent).join('/');
  return { CopySource, CopySourceIfMatch: version };
}

function ifGone({ path }: ObjectInfo): (error: S3Error) => never {
  return (error) => {
    throw error.name === 'NoSuchKey' || statusOf(error) === 412 ? new MissingObject(path) : error;
  };
}
