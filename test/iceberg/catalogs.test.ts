import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { afterEach, expect, test, vi } from 'vitest';
import { signingFor } from '../../engine/iceberg/catalogs/signing.ts';
import { metadataFile, newTable, read, write } from './support.ts';

afterEach(() => vi.unstubAllEnvs());

/** A REST catalog that serves one table's metadata, and notes its requests. */
async function catalogOf(table, location, onTestFinished) {
  const requests = [];
  const server = createServer(({ url, headers }, response) => {
    requests.push({ url, signature: headers.authorization });
    const loaded = `{"metadata-location": "${location}", "metadata": ${readFileSync(metadataFile(table))}}`;
    response.end(url.includes('/config') ? '{"overrides": {"prefix": "arn%3Ashop"}}' : loaded);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { origin: `http://127.0.0.1:${server.address().port}`, requests };
}

test.each([
  ['https://glue.eu-west-1.amazonaws.com/iceberg', { service: 'glue', region: 'eu-west-1' }],
  ['https://s3tables.us-gov-west-1.amazonaws.com/iceberg', { service: 's3tables', region: 'us-gov-west-1' }],
  ['http://glue.eu-west-1.amazonaws.com/iceberg', undefined],
  ['https://glue.eu-west-1.amazonaws.com.example.com/', undefined],
  ['https://glue.s3-website-us-east-1.amazonaws.com/', undefined],
  ['https://glue.s3-us-west-2.amazonaws.com/', undefined],
])('the signing for %s is %j', (url, signing) => {
  expect(signingFor(new URL(url))).toEqual(signing);
});

test('a request is signed only once its endpoint is configured', async ({ onTestFinished }) => {
  const table = newTable();
  await write(table, 'SELECT 1 AS n');
  const { origin, requests } = await catalogOf(table, metadataFile(table), onTestFinished);
  const address = { catalog: `${origin}/iceberg?warehouse=arn:shop/a`, table: 'a.b.c' };

  expect(await read(address)).toEqual(['1']);
  vi.stubEnv('AWS_ENDPOINT_URL_GLUE', origin);
  expect(await read(address)).toEqual(['1']);

  const urls = ['/iceberg/v1/config?warehouse=arn%3Ashop%2Fa', '/iceberg/v1/arn%3Ashop/namespaces/a%1Fb/tables/c'];
  const signature = expect.stringMatching(/^AWS4-HMAC-SHA256 .*\/us-east-1\/glue\/aws4_request/);
  expect(requests).toEqual([...urls.map((url) => ({ url })), ...urls.map((url) => ({ url, signature }))]);
});

test('a table in S3 cannot name a local file', async ({ onTestFinished }) => {
  const table = newTable();
  await write(table, 'SELECT 1 AS n');
  const { origin } = await catalogOf(table, 's3://shop/t/metadata/00001.metadata.json', onTestFinished);

  await expect(read({ catalog: origin, table: 'a.b' })).rejects.toThrow('it is in S3, but names the local file');
});
