// npm run bench:planning [PATTERN | JOB FILE] [--express] [--other-region] [--stages]
// Jobs at sizes that only AWS could run, through the real Plan, Advance and Publish on a model of AWS's clock.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { formatDollars } from '../../engine/receipt/cost-model.ts';
import { formatBytes, formatCount, sum } from '../../engine/units.ts';
import { PLANNING_CASES } from './cases.ts';
import type { Figures, Rehearsal } from './rehearse.ts';

/** With more heap Node would only leave more garbage, and hide what the scheduler needs. */
const NODE_FLAGS = ['--max-old-space-size=1000', '--import', 'tsx'];

const flag = { type: 'boolean', default: false } as const;
const options = { express: flag, 'other-region': flag, stages: flag };
const {
  values,
  positionals: [wanted = '.*'],
} = parseArgs({ options, allowPositionals: true });
const jobs = existsSync(wanted)
  ? [resolve(wanted)]
  : PLANNING_CASES.map(({ name }) => name).filter((name) => new RegExp(`^(${wanted})$`).test(name));

console.log('A model of AWS, not a measurement. Only the last three columns are measured, on this machine.\n');
console.log('| Job | Input | Tasks | Time | Cost | `explain` | Longest step | Memory | Head |');
console.log('|---|--:|--:|--:|--:|--:|--:|--:|--:|');
for (const job of jobs) {
  const rehearsal: Rehearsal = { job, express: values.express, otherRegion: values['other-region'] };
  const script = fileURLToPath(new URL('rehearse.ts', import.meta.url));
  const printed = execFileSync(process.execPath, [...NODE_FLAGS, script, JSON.stringify(rehearsal)], {
    encoding: 'utf8',
  });
  const figures: Figures = JSON.parse(printed);
  const { stages, explained } = figures;
  const cells = [
    job,
    formatBytes(figures.inputBytes),
    formatCount(sum(stages, ({ tasks }) => tasks)),
    `${formatCount(figures.seconds)} s`,
    formatDollars(figures.dollars),
    `${formatCount(explained.seconds)} s, ${formatDollars(explained.dollars)}`,
    `${figures.cpuSeconds.toFixed(1)} CPU s`,
    formatBytes(figures.memoryBytes),
    formatBytes(figures.headBytes),
  ];
  console.log(`| ${cells.join(' | ')} |`);
  if (!values.stages) continue;
  for (const { title, tasks } of stages) console.log(`  ${formatCount(tasks).padStart(8)}  ${title}`);
  console.log(`  ${figures.timeline.map(([state, seconds]) => `${state} ${seconds.toFixed(1)}`).join(', ')}`);
}
