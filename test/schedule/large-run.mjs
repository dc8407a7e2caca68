// Runs the job given as JSON, and prints what the state machine carried. A process of its own, so that limits apply.
import { run } from 'fanjoin';

const size = (value) => Buffer.byteLength(JSON.stringify(value));
const turns = [];
let largestPayload = 0;

async function invoke(call, proceed) {
  const result = await proceed();
  largestPayload = Math.max(largestPayload, size(call), size(result));
  if (result.groups) {
    turns.push(result.tasks);
    // The Map's input and its children's gathered results are both in the state at once.
    largestPayload = Math.max(largestPayload, size(result) + size(result.groups.map(() => result.lanes)));
  }
  return result;
}

const result = await run(JSON.parse(process.argv[2]), { invoke, cache: false });
const tasks = result.receipt.stages.map((stage) => stage.tasks);
console.log(JSON.stringify({ rows: await result.preview(10), tasks, turns, largestPayload }));
