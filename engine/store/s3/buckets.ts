/** Of S3 Express One Zone, whose names AWS reserves. */
export function isDirectoryBucket(bucket: string): boolean {
  return bucket.endsWith('--x-s3');
}

/** Whether the user has agreed to pay for requests to this bucket, where its owner does not. */
export function paysFor(bucket: string): boolean {
  return (process.env.FANJOIN_REQUESTER_PAYS ?? '').split(/[\s,]+/).includes(bucket);
}
