import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { createStore } from '../../engine/store/index.ts';
import { ALB } from '../logs/samples.ts';
import { fanjoin } from '../support/command.ts';
import { folderWith } from '../support/files.ts';
import { hasMinio, useMinio } from '../support/minio.ts';
import { blocksOf } from './pages.ts';

const minio = useMinio();
const LOGS = 's3://logs/AWSLogs/123456789012/elasticloadbalancing/us-east-1';

test.runIf(hasMinio)("the README's nightly pipeline, on MinIO", async () => {
  await Promise.all(['logs', 'lake'].map(minio.createBucket));
  const failuresOnDay = { '05/31': 1, '06/02': 2, '06/03': 0, '06/14': 3 };
  for (const [day, failures] of Object.entries(failuresOnDay)) {
    const lines = [ALB.https, ...Array(failures).fill(ALB.older), ''];
    await createStore().write(`${LOGS}/2026/${day}/balancer.log.gz`, gzipSync(lines.join('\n')));
  }
  const cwd = folderWith({ 'errors.yaml': blocksOf('README.md', 'yaml')[0] });

  let printed;
  for (const line of blocksOf('README.md', 'sh')[1].trim().split('\n')) {
    const words = line.replace(/ +#.*/, '').match(/'[^']*'|\S+/g);
    const args = words.slice(2).map((word) => word.replaceAll("'", ''));
    const { status, stdout, stderr } = await fanjoin(args, { cwd });
    expect(status, stderr).toBe(0);
    printed = stdout;
  }

  expect(printed).toBe('day,elb_status_code,errors\n2026-06-02,502,2\n2026-06-14,502,3\n');
});
