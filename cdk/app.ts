// The app that `npx cdk deploy` deploys from a checkout. Copy it to start your own.
import { App, CfnOutput, Duration, Stack } from 'aws-cdk-lib';
import { Fanjoin } from 'fanjoin/cdk';

const stack = new Stack(new App(), 'Fanjoin');
const joins = new Fanjoin(stack, 'Joins', {
  jobs: {
    // Runs whenever objects change under data/users/ or data/transactions/ in the new bucket.
    'left-join': { file: 'examples/left-join/job.yaml', output: 'results/left-join.csv', window: Duration.seconds(10) },
  },
});
new CfnOutput(stack, 'Bucket', { value: joins.bucket.bucketName });
