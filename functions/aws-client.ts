process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';

/** For every service but S3. The SDK has no timeouts of its own, and Step Functions throttles early. */
export const AWS_CLIENT_SETTINGS = {
  maxAttempts: 6,
  requestHandler: { connectionTimeout: 5000, socketTimeout: 10_000 },
};
