import { execFile } from 'node:child_process';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { findProgram, hasProgram } from './needs.ts';

const INSTALL = 'micromamba install -c conda-forge pyiceberg=0.11.1 pyarrow=25 openpyxl boto3 seaweedfs=4.18';

/** Whether there is a Python with pyiceberg and pyarrow. It is the one beside pyiceberg's own command. */
export const hasPython = hasProgram('pyiceberg', INSTALL);

export function pythonPath() {
  return join(dirname(findProgram('pyiceberg')), 'python');
}

/** What a script prints. */
export async function python(script, ...args) {
  return (await promisify(execFile)(pythonPath(), ['-c', script, ...args], { maxBuffer: 1 << 28 })).stdout;
}
