import { readFileSync } from 'node:fs';
import type { StandingJob } from '../engine/trigger/standing-job.ts';
import type { CatalogUse } from './catalogs.ts';
import type { Schedule } from './schedule.ts';

/** What the construct tells its functions, in a file beside their code. */
export interface Deployment {
  readonly work: string;
  /** Most tasks of one run at once. */
  readonly concurrency: number;
  /** Where an uploaded job file is run, with a trailing slash. */
  readonly jobsFolder?: string;
  /** The tables in catalogs that the construct or its jobs name. */
  readonly catalogs: readonly CatalogUse[];
  readonly jobs: Readonly<Record<string, DeployedJob>>;
}

export interface DeployedJob extends StandingJob {
  /** Absent for a job that no change starts. */
  readonly windowSeconds?: number;
  readonly schedule?: Schedule;
}

export const DEPLOYMENT_FILE = 'deployment.json';
/** Holds the bundles of TypeScript jobs: the only code that a worker loads. */
export const CODE_FOLDER = 'code';

/** Names the variable that holds a value, such as a bucket's name, which is not known until the stack is deployed. */
export function lateName(position: number): string {
  return `FANJOIN_LATE_${position}_`;
}

export const LATE_NAME = /FANJOIN_LATE_(\d+)_/g;

export function readDeployment(): Deployment {
  const text = readFileSync(new URL(DEPLOYMENT_FILE, import.meta.url), 'utf8');
  return JSON.parse(text.replace(LATE_NAME, (name) => JSON.stringify(process.env[name]).slice(1, -1))) as Deployment;
}
