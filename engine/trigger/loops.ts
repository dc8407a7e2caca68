import { FanjoinError } from '../errors.ts';
import { callsForRun, outputSamples, type StandingJob } from './standing-job.ts';

/** Refuses jobs that would start one another for ever. Nothing on AWS would stop them. */
export function refuseLoops(jobs: Readonly<Record<string, StandingJob>>): void {
  const entries = Object.entries(jobs);
  const cleared = new Set<string>();
  const visit = (name: string, { job }: StandingJob, chain: readonly string[]): void => {
    if (chain.includes(name)) {
      const loop = [...chain.slice(chain.indexOf(name)), name].join(' → ');
      throw new FanjoinError('job', `These jobs would start one another for ever: ${loop}. Move one of the outputs.`);
    }
    if (cleared.has(name)) return;
    const written = outputSamples(job);
    for (const [next, standing] of entries) {
      if (written.some((path) => callsForRun(standing, { path, kind: 'created' }))) {
        visit(next, standing, [...chain, name]);
      }
    }
    cleared.add(name);
  };
  for (const [name, standing] of entries) visit(name, standing, []);
}
