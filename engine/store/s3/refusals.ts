import { FanjoinError, messageOf } from '../../errors.ts';
import { isDirectoryBucket, paysFor } from './buckets.ts';
import { locate } from './client.ts';

/** What the SDK and Node put on an error. */
export interface S3Error extends Error {
  readonly code?: string;
  readonly $metadata?: { readonly httpStatusCode?: number };
  readonly $response?: { readonly headers?: Readonly<Record<string, string>> };
  /** Named by the reply to a request that was signed for the wrong one. */
  readonly Region?: string;
}

export type Action = 'read' | 'list' | 'write' | 'delete';

const PERMISSIONS: Record<Action, string> = {
  read: 's3:GetObject',
  list: 's3:ListBucket',
  write: 's3:PutObject',
  delete: 's3:DeleteObject',
};
const BAD_CREDENTIALS = /^(InvalidAccessKeyId|SignatureDoesNotMatch|ExpiredToken|InvalidToken|TokenRefreshRequired)$/;
const PASSING = /^(RequestTimeout|RequestTimeTooSkewed|IncompleteBody|BadDigest|XAmzContentChecksumMismatch)$/;
/** S3 passes on KMS's throttling as a 400. */
const THROTTLED = /Throttl|^(SlowDown|RequestLimitExceeded|TooManyRequestsException)$/;
const UNREACHABLE = /^(ECONNREFUSED|ENOTFOUND|EHOSTUNREACH|ENETUNREACH|EAI_AGAIN|EPROTO)$|CERT|SSL|SIGNATURE/;

export class AccessDenied extends FanjoinError {}

export function statusOf(error: unknown): number | undefined {
  return (error as S3Error).$metadata?.httpStatusCode;
}

/** Whether the same request may well succeed. That includes a broken connection and an error inside a 200. */
export function isPassing(error: S3Error): boolean {
  const status = statusOf(error);
  if (status === undefined) return !lacksCredentials(error) && !(error instanceof TypeError);
  if (PASSING.test(error.name) || THROTTLED.test(error.name)) return true;
  return status < 300 || (status >= 500 && status !== 501) || [408, 409, 429].includes(status);
}

export function isUnreachable(error: S3Error): boolean {
  return UNREACHABLE.test(error.code ?? '');
}

function lacksCredentials(error: S3Error): boolean {
  return /^(Credentials|Token)ProviderError$/.test(error.name);
}

export function unreachable(why: string | undefined, action: Action, path: string, endpoint?: string): FanjoinError {
  const advice = endpoint ? 'Check that it is running, and AWS_ENDPOINT_URL.' : 'Check the network and AWS_REGION.';
  return new FanjoinError('run', `Cannot ${action} ${path}: ${endpoint ?? 'S3'} cannot be reached (${why}). ${advice}`);
}

/** Why S3 will never do this, in the user's terms. The SDK's error is dropped: it holds the signed request. */
export function refusal(error: S3Error, action: Action, path: string, endpoint: string | undefined): FanjoinError {
  const cannot = `Cannot ${action} ${path}:`;
  const detail = messageOf(error);
  const fail = (reason: string): FanjoinError => new FanjoinError('run', `${cannot} ${reason}`);
  if (error.name === 'NoSuchBucket' || error.name === 'InvalidBucketName') {
    const reason = `there is no such bucket${endpoint ? ` at ${endpoint}` : ''}. Check its name, or create it.`;
    return new FanjoinError('job', `${cannot} ${reason}`);
  }
  if (lacksCredentials(error)) {
    const advice = 'Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or run `aws sso login`.';
    return fail(`no AWS credentials were found (${detail}).\n${advice}`);
  }
  if (BAD_CREDENTIALS.test(error.name)) {
    return fail(`the AWS credentials were refused (${error.name}). Renew them, or check AWS_PROFILE and the keys.`);
  }
  if (error.name === 'InvalidObjectState') return fail('it is archived. Restore it, or leave it out of the path.');
  if (statusOf(error) === 403)
    return new AccessDenied('run', `${cannot} ${denial(action, locate(path).Bucket, detail)}`);
  return fail(`${error.name}: ${detail}`);
}

function denial(action: Action, bucket: string, detail: string): string {
  const permission = isDirectoryBucket(bucket) ? 's3express:CreateSession' : PERMISSIONS[action];
  const reason = `access is denied. These credentials need ${permission} there. S3 said: ${detail}`;
  if (isDirectoryBucket(bucket) || paysFor(bucket)) return reason;
  // S3 refuses a requester who has not agreed to pay in the same words.
  const consent = `FANJOIN_REQUESTER_PAYS=${bucket}, or with requesterPays on the Fanjoin construct`;
  return `${reason}\nIf it is a requester-pays bucket, agree to its charges with ${consent}.`;
}
