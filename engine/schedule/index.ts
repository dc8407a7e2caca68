export { abandonRun, advanceRun, finishRun, startRun } from './lifecycle.ts';
export { readProgress } from './progress.ts';
export type { Platform, RunRequest, Turn } from './request.ts';
