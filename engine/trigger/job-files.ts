/** Whether an upload is a job file, to be run once. Hidden names, and so receipts, are not. */
export function isJobFile(jobsFolder: string | undefined, path: string): boolean {
  if (jobsFolder === undefined || !path.startsWith(jobsFolder)) return false;
  const name = path.slice(jobsFolder.length);
  return /\.(ya?ml|json|[cm]?[jt]s)$/i.test(name) && !/(^|\/)[._]/.test(name);
}

/** The leading underscore hides it from triggers and from tables. */
export function receiptBeside(jobFile: string): string {
  return jobFile.replace(/[^/]*$/, '_$&.receipt.json');
}
