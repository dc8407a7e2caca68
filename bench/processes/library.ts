// Runs a job file through the library, as a user's program would, and prints the receipt.
import { run } from 'fanjoin';

const [job = '', work, cache] = process.argv.slice(2);
console.log(JSON.stringify((await run(job, { work, cache: cache === 'true' })).receipt));
