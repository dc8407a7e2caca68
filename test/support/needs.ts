import { existsSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';

/** Whether a test can run. If not it says how to make it, and in CI it fails. */
function need(found, what, how) {
  if (found) return true;
  if (process.env.CI) throw new Error(`CI skips nothing, but ${what} is missing. ${how}`);
  process.stderr.write(`Skipping the tests that need ${what}. ${how}\n`);
  return false;
}

export function findProgram(name) {
  const folders = (process.env.PATH ?? '').split(delimiter);
  return folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
}

/** For `describe.runIf(hasProgram('minio', 'micromamba install -c conda-forge minio-server'))`. */
export function hasProgram(name, installCommand) {
  return need(findProgram(name), `\`${name}\` on the PATH`, `To get it: ${installCommand}`);
}

export function dataPath(...names) {
  return resolve(process.env.FANJOIN_TEST_DATA ?? '', ...names);
}

export function hasData(set) {
  const found = process.env.FANJOIN_TEST_DATA && existsSync(dataPath(set));
  return need(found, `the ${set} data`, 'Set FANJOIN_TEST_DATA; docs/testing.md says where each set comes from.');
}
