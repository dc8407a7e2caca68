import { FanjoinError } from '../errors.ts';
import { describeAddress, type Job, type OutputSpec, outputsOf, type ParamValue } from '../model/job.ts';
import { extensionsOf } from '../sinks/layout.ts';
import { escapeCharacter, percentEncode } from '../store/partition-folders.ts';
import { joinPath } from '../store/paths.ts';
import { paramsThatAreSet } from '../suggest.ts';

/** `$name`, `${name}` or `$$`. */
const PARAM = /\$(?:([a-z_]\w*)|\{([a-z_]\w*)\}|\$)/gi;

/** Text, such as the name of the job's folder, as it must stand in an output's path. */
export function escapeParams(text: string): string {
  return text.split('$').join('$$');
}

/** The path with each `$name` replaced. The names that the user wrote decide whether it is a file or a folder. */
export function fillPath(path: string, textOf: (name: string) => string): string {
  const filled = path.replace(PARAM, (_, bare?: string, braced?: string) => {
    const name = bare ?? braced;
    return name === undefined ? '$' : textOf(name);
  });
  return extensionsOf(path).length === 0 && extensionsOf(filled).length > 0 ? `${filled}/` : filled;
}

/** The job with each of its outputs changed. */
export function mapOutputs(job: Job, change: (output: OutputSpec) => OutputSpec): Job {
  const steps = job.steps.map((step) => (step.output ? { ...step, output: change(step.output) } : step));
  return { ...job, steps, ...(job.output && { output: change(job.output) }) };
}

/** The job with the paths that its outputs have for its params. */
export function withOutputPaths(job: Job): Job {
  const filled = mapOutputs(job, (output) => ({ ...output, path: pathFor(output, job.params) }));
  refuseOverlap(outputsOf(filled));
  return filled;
}

/** As `withOutputPaths`, for a job that may get some of its params only when it is started. */
export function withSampleOutputPaths(job: Job): Job {
  const textOf = (name: string): string => encode(paramNamed(name, job.params) ?? 'value');
  return mapOutputs(job, (output) => ({ ...output, path: fillPath(output.path, textOf) }));
}

function pathFor({ path }: OutputSpec, params: Job['params']): string {
  return fillPath(path, (name) => {
    const value = paramNamed(name, params);
    if (value !== undefined && value !== null && value !== '') return encode(value);
    const problem = value === undefined ? `has no value. ${paramsThatAreSet(params)}`.trim() : 'is empty.';
    const advice = `Set it with --param ${name}=VALUE, or write $$ for a dollar sign.`;
    throw new FanjoinError('job', `output ${path}: $${name} ${problem} ${advice}`);
  });
}

/** Names ignore letter case, as in the SQL. */
function paramNamed(name: string, params: Job['params']): ParamValue | undefined {
  if (Object.hasOwn(params, name)) return params[name];
  return Object.entries(params).find(([key]) => key.toLowerCase() === name.toLowerCase())?.[1];
}

/** A value can neither leave its folder nor hide it. */
function encode(value: ParamValue): string {
  return percentEncode(String(value)).replace(/^[._]/, escapeCharacter);
}

export function refuseOverlap(outputs: readonly OutputSpec[]): void {
  const asFolder = ({ path, table }: OutputSpec): string => joinPath(table?.toLowerCase() ?? path, '');
  for (const [position, output] of outputs.entries()) {
    const outer = outputs.find((other, index) => index !== position && asFolder(output).startsWith(asFolder(other)));
    if (outer)
      throw new FanjoinError(
        'job',
        `Two outputs are at or below ${describeAddress(outer)}. Give each a place of its own.`,
      );
  }
}

/**
 * The first output in which runs of a job with these params, one set for each run, would overwrite one another. They
 * keep apart if they have paths or conditions of their own, or if each replaces only what it has rows for.
 */
export function overwrittenOutput(job: Job, runs: readonly Job['params'][]): OutputSpec | undefined {
  return outputsOf(job).find((output) => {
    if ((output.mode ?? 'overwrite') !== 'overwrite') return false;
    const code = (output.where ?? '').replace(/'[^']*'|"[^"]*"|--.*/g, '');
    const names = [...code.matchAll(/\$(\w+)/g)].map(([, name = '']) => name);
    const places = runs.map((own) => {
      const params = { ...job.params, ...own };
      return JSON.stringify([pathFor(output, params), names.map((name) => String(paramNamed(name, params)))]);
    });
    return new Set(places).size < runs.length;
  });
}
