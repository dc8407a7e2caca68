// Records as AWS's documentation of each log gives them, and some oddities that real logs have.

const ELB = '2018-07-02T22:23:00.186641Z app/my-loadbalancer/50dc6c495c0c9188';
const GROUP = 'arn:aws:elasticloadbalancing:us-east-2:123456789012:targetgroup/my-targets/73e2d6bc24d8a067';

export const ALB = {
  https: `https ${ELB} 192.168.131.39:2817 10.0.0.1:80 0.086 0.048 0.037 200 200 0 57 "GET https://www.example.com:443/ HTTP/1.1" "curl/7.46.0" ECDHE-RSA-AES128-GCM-SHA256 TLSv1.2 ${GROUP} "Root=1-58337281-1d84f3d73c47ec4e58577259" "www.example.com" "arn:aws:acm:us-east-2:123456789012:certificate/1234" 1 2018-07-02T22:22:48.364000Z "authenticate,forward" "-" "-" "10.0.0.1:80" "200" "-" "-" TID_1234abcd5678ef90 "m.example.com" "-" "TransformSuccess"`,
  older: `http ${ELB} 192.168.131.39:2817 - 0.000 0.001 0.000 502 - 34 366 "GET http://www.example.com:80/ HTTP/1.1" "curl/7.46.0" - - ${GROUP} "Root=1-58337364-23a8c76965a2ef7629b185e3" "-" "-" 0 2018-11-30T22:22:48.364000Z "forward" "-" "LambdaInvalidResponse"`,
  spaced: `http ${ELB} 2001:db8::7:41542 - -1 -1 -1 301 - 233 390 "GET http://example.com:80/a b?c=\\x22 HTTP/1.1" "Hello, world" - - - "Root=1-627cac19" "-" "-" 0 2018-07-02T22:22:48.000000Z "redirect" "-" "-"`,
  unparsed: `http ${ELB} [2001:db8::7]:80 - -1 -1 -1 400 - 0 272 "- - - " "" - - - "-" "-" "-" - 2018-07-02T22:22:48.364000Z "-" "-" "-"`,
};

const OWNER = '79a59df900b949e55d96a1e698fbacedfd6e09d98eacf8f8d5218e7cd47ef2be';

export const S3_ACCESS = {
  current: `${OWNER} amzn-s3-demo-bucket1 [06/Feb/2019:00:00:38 +0000] 192.0.2.3 ${OWNER} 3E57427F3EXAMPLE REST.GET.VERSIONING - "GET /amzn-s3-demo-bucket1?versioning HTTP/1.1" 200 - 113 - 7 - "-" "S3Console/0.4" - s9lzHYrFp76ZVxRcpX9= SigV4 ECDHE-RSA-AES128-GCM-SHA256 AuthHeader amzn-s3-demo-bucket1.s3.us-west-1.amazonaws.com TLSV1.2 arn:aws:s3:us-west-1:123456789012:accesspoint/example-AP Yes`,
  older: `${OWNER} mybucket [06/Feb/2014:00:01:57 +0000] 192.0.2.3 - DD6CC733AEXAMPLE REST.PUT.OBJECT s3-dg.pdf "PUT /mybucket/s3-dg.pdf HTTP/1.1" 200 - - 4406583 41754 28 "-" "S3Console/0.4" -`,
  quotes: `${OWNER} mybucket [07/Feb/2014:10:00:00 +0000] 192.0.2.3 - A1 REST.GET.OBJECT a "GET /a HTTP/1.1" 404 NoSuchKey 9 - 1 - "-" "say "hi" ""twice"" -`,
  lifecycle: `${OWNER} mybucket [08/Feb/2014:10:00:00 +0000] - AmazonS3 B2 S3.EXPIRE.OBJECT a - - - - 5 - - - - v1`,
};

const FIELDS =
  'date time x-edge-location sc-bytes c-ip cs-method cs(Host) cs-uri-stem sc-status cs(Referer) cs(User-Agent) cs-uri-query cs(Cookie) x-edge-result-type x-edge-request-id x-host-header cs-protocol cs-bytes time-taken x-forwarded-for ssl-protocol ssl-cipher x-edge-response-result-type cs-protocol-version fle-status fle-encrypted-fields c-port time-to-first-byte x-edge-detailed-result-type sc-content-type sc-content-len sc-range-start sc-range-end';
const REQUEST =
  '2019-12-04 21:02:31 LAX1 392 192.0.2.100 GET d111111abcdef8.cloudfront.net /index.html 200 - Mozilla/5.0%20(Windows%20NT%2010.0) - - Hit SOX4xwn4XV6Q4rgb7X== d111111abcdef8.cloudfront.net https 23 0.001 - TLSv1.2 ECDHE-RSA-AES128-GCM-SHA256 Hit HTTP/2.0 - - 11040 0.001 Hit text/html 78 - -';

/** A file with the first `width` fields, and a request with each status. */
export function cloudfrontLog(width, statuses) {
  const line = (status) => REQUEST.split(' ').with(8, status).slice(0, width).join('\t');
  return `#Version: 1.0\n#Fields: ${FIELDS.split(' ').slice(0, width).join(' ')}\n${statuses.map(line).join('\n')}\n`;
}

export const VPC_FLOW = {
  header:
    'version account-id interface-id srcaddr dstaddr srcport dstport protocol packets bytes start end action log-status',
  accepted:
    '2 123456789010 eni-1235b8ca123456789 172.31.16.139 172.31.16.21 20641 22 6 20 4249 1418530010 1418530070 ACCEPT OK',
  noData: '2 012345678901 eni-1235b8ca123456789 - - - - - - - 1431280876 1431280934 - NODATA',
};

export const CLOUDTRAIL = {
  user: {
    eventVersion: '1.08',
    userIdentity: {
      type: 'IAMUser',
      principalId: 'EXAMPLE6E4XEGITWATV6R',
      arn: 'arn:aws:iam::123456789012:user/Mateo',
      accountId: '012345678901',
      userName: 'Mateo',
      sessionContext: { sessionIssuer: {}, webIdFederationData: {}, attributes: { mfaAuthenticated: 'false' } },
    },
    eventTime: '2023-07-19T21:17:28Z',
    eventSource: 'ec2.amazonaws.com',
    eventName: 'StartInstances',
    awsRegion: 'us-east-1',
    sourceIPAddress: '192.0.2.0',
    requestParameters: { instancesSet: { items: [{ instanceId: 'i-EXAMPLE56126103cb' }] } },
    responseElements: null,
    readOnly: false,
    managementEvent: true,
    sessionCredentialFromConsole: 'true',
  },
  denied: {
    eventVersion: '1.10',
    userIdentity: { type: 'AWSService', invokedBy: 'lambda.amazonaws.com', inScopeOf: { issuerType: 'x' } },
    eventTime: '2023-07-20T01:00:00Z',
    eventSource: 's3.amazonaws.com',
    eventName: 'GetObject',
    errorCode: 'AccessDenied',
    requestParameters: { bucketName: 'b]', key: 'a"}' },
    resources: [{ accountId: '1', type: 'AWS::S3::Bucket', ARN: 'arn:aws:s3:::b' }],
    readOnly: true,
  },
};
