// AWS's logs as the registry knows them. Columns have the names of the tables in Athena's documentation.
import type { Column } from '../../model/column.ts';
import type { FormatEntry } from '../registry.ts';

/** Names with spaces between them, each VARCHAR unless a type follows a colon. */
function columns(list: string): Column[] {
  return list
    .trim()
    .split(/\s+/)
    .map((word) => {
      const [name = '', type = 'VARCHAR'] = word.split(':');
      return { name, type };
    });
}

/** In the order of a line, where an address with its port and the request are each one field. */
export const ALB_COLUMNS = columns(`
  type time:TIMESTAMP elb client_ip client_port:INTEGER target_ip target_port:INTEGER request_processing_time:DOUBLE
  target_processing_time:DOUBLE response_processing_time:DOUBLE elb_status_code:INTEGER target_status_code:INTEGER
  received_bytes:BIGINT sent_bytes:BIGINT request_verb request_url request_proto user_agent ssl_cipher ssl_protocol
  target_group_arn trace_id domain_name chosen_cert_arn matched_rule_priority:INTEGER request_creation_time:TIMESTAMP
  actions_executed redirect_url lambda_error_reason target_port_list target_status_code_list classification
  classification_reason conn_trace_id transformed_host transformed_uri request_transform_status`);

/** In the order of a line. */
export const S3_ACCESS_COLUMNS = columns(`
  bucketowner bucket_name requestdatetime:TIMESTAMP remoteip requester requestid operation key request_uri
  httpstatus:INTEGER errorcode bytessent:BIGINT objectsize:BIGINT totaltime:BIGINT turnaroundtime:BIGINT referrer
  useragent versionid hostid sigv ciphersuite authtype endpoint tlsversion accesspointarn aclrequired sourceregion`);

const CLOUDFRONT_COLUMNS = columns(`
  date:DATE time:TIME x_edge_location sc_bytes:BIGINT c_ip cs_method cs_host cs_uri_stem sc_status:INTEGER cs_referrer
  cs_user_agent cs_uri_query cs_cookie x_edge_result_type x_edge_request_id x_host_header cs_protocol cs_bytes:BIGINT
  time_taken:DOUBLE x_forwarded_for ssl_protocol ssl_cipher x_edge_response_result_type cs_protocol_version fle_status
  fle_encrypted_fields:INTEGER c_port:INTEGER time_to_first_byte:DOUBLE x_edge_detailed_result_type sc_content_type
  sc_content_len:BIGINT sc_range_start:BIGINT sc_range_end:BIGINT`);

/** The fields of the default format, in its order. */
export const VPC_FLOW_COLUMNS = columns(`
  version:INTEGER account_id interface_id srcaddr dstaddr srcport:INTEGER dstport:INTEGER protocol:BIGINT
  packets:BIGINT bytes:BIGINT start:BIGINT end:BIGINT action log_status`);

const MORE_VPC_FLOW_COLUMNS = columns(`
  vpc_id subnet_id instance_id tcp_flags:INTEGER type pkt_srcaddr pkt_dstaddr region az_id sublocation_type
  sublocation_id pkt_src_aws_service pkt_dst_aws_service flow_direction traffic_path:INTEGER`);

const struct = (text: string, ...others: string[]): string =>
  `STRUCT(${[...columns(text).map(({ name }) => `"${name}" VARCHAR`), ...others].join(', ')})`;

const SESSION_CONTEXT = struct(
  'sourceIdentity ec2RoleDelivery',
  `attributes ${struct('mfaAuthenticated creationDate')}`,
  `sessionIssuer ${struct('type principalId arn accountId userName')}`,
  `webIdFederationData ${struct('federatedProvider', 'attributes JSON')}`,
);
const USER_IDENTITY = struct(
  'type principalId arn accountId invokedBy accessKeyId userName',
  `onBehalfOf ${struct('userId identityStoreArn')}`,
  `sessionContext ${SESSION_CONTEXT}`,
);

/** By their keys in an event. */
export const CLOUDTRAIL_KEYS: readonly Column[] = [
  ...columns('eventVersion'),
  { name: 'userIdentity', type: USER_IDENTITY },
  ...columns(`eventTime:TIMESTAMP eventSource eventName awsRegion sourceIPAddress userAgent errorCode errorMessage
    requestParameters:JSON responseElements:JSON additionalEventData:JSON requestID eventID`),
  { name: 'resources', type: `${struct('ARN accountId type')}[]` },
  ...columns(`eventType apiVersion readOnly:BOOLEAN recipientAccountId serviceEventDetails:JSON sharedEventID
    vpcEndpointId vpcEndpointAccountId eventCategory`),
  { name: 'addendum', type: struct('reason updatedFields originalRequestID originalEventID') },
  ...columns('sessionCredentialFromConsole:BOOLEAN edgeDeviceDetails:JSON'),
  { name: 'tlsDetails', type: struct('tlsVersion cipherSuite clientProvidedHostHeader') },
];

export const AWS_LOGS: Readonly<Record<string, FormatEntry>> = {
  cloudtrail: {
    // The events that S3 and DynamoDB send to Lambda are `Records` too, with a source such as `aws:s3`.
    magic: /^\s*\{\s*"Records"\s*:\s*\[(?!.*"eventSource"\s*:\s*"aws:)(?=.*"eventTime")(?=.*"event(Version|Source)")/s,
    refines: 'jsonl',
    unwraps: 'Records',
    columns: CLOUDTRAIL_KEYS.map(({ name, type }) => ({ name: name.toLowerCase(), type })),
    open: async () => (await import('./cloudtrail.ts')).cloudtrail,
  },
  alb: {
    magic: /^(https?|h2|grpcs?|wss?) \d{4}-\d\d-\d\dT\S+Z app\//,
    refines: 'csv',
    columns: ALB_COLUMNS,
    open: async () => (await import('./alb.ts')).alb,
  },
  cloudfront: {
    magic: /^(#Version: 1\.0\r?\n)?#Fields:[^\n]*(x-edge-|\n[^\n]*\t)/,
    refines: 'csv',
    columns: CLOUDFRONT_COLUMNS,
    open: async () => (await import('./cloudfront.ts')).cloudfront,
  },
  's3-access': {
    magic: /^\S+ \S+ \[\d\d\/\w{3}\/\d{4}:[\d:]{8} \+0000\] \S+ \S+ \S+ [A-Z\d]+\.[A-Z]/,
    refines: 'csv',
    columns: S3_ACCESS_COLUMNS,
    open: async () => (await import('./s3-access.ts')).s3Access,
  },
  'vpc-flow': {
    magic:
      /^(?=[a-z -]+\r?(\n|$))(?=.*\b(srcaddr|dstaddr|interface-id|log-status)\b)(?=.*\b(action|bytes|packets|[a-z]+port)\b)|^2 (\d{10,12}|unknown) eni-\w+( \S+){11}\r?(\n|$)/,
    refines: 'csv',
    columns: 'header',
    types: new Map([...VPC_FLOW_COLUMNS, ...MORE_VPC_FLOW_COLUMNS].map(({ name, type }) => [name, type])),
    open: async () => (await import('./vpc-flow.ts')).vpcFlow,
  },
};
