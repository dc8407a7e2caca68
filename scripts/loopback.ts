/** Settings under which no AWS client, MinIO or CDK reaches past this machine. The endpoint is a closed port. */
export const LOOPBACK_ONLY = {
  AWS_ACCESS_KEY_ID: 'fanjoin',
  AWS_SECRET_ACCESS_KEY: 'fanjoin-local',
  AWS_REGION: 'us-east-1',
  AWS_ENDPOINT_URL: 'http://127.0.0.1:1',
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
  MINIO_UPDATE: 'off',
  CDK_DISABLE_CLI_TELEMETRY: 'true',
  CDK_DISABLE_VERSION_CHECK: '1',
} as const;
