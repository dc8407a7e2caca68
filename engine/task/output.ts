import { statSync } from 'node:fs';
import pMap from 'p-map';
import type { Session } from '../duckdb/session.ts';
import type { TaskResult, WorkPart } from '../model/outcome.ts';
import type { TaskOutput } from '../model/task.ts';
import { type ShuffleFiles, writeShuffle } from '../shuffle/partitioner.ts';
import { checkLayout, type LocalPart, writeParts } from '../sinks/index.ts';
import type { Store } from '../store/store.ts';
import { dataPath } from '../store/work-area.ts';
import { sum } from '../units.ts';
import type { TaskQuery } from './query.ts';

const UPLOADS_AT_ONCE = 8;

/** A task's rows in its scratch folder. They are uploaded only once its inputs have passed their checks. */
export type StagedOutput = Pick<TaskQuery, 'columns'> & (ShuffleFiles | { readonly parts: readonly LocalPart[] });

export async function stageOutput(
  session: Session,
  { sql, columns }: TaskQuery,
  output: TaskOutput,
): Promise<StagedOutput> {
  if (output.kind === 'shuffle')
    return { columns, ...(await writeShuffle(session, sql, columns, output.bucketsPerFile, output.keepsOrder)) };
  checkLayout(output.layout, columns);
  return { columns, parts: await writeParts(session, sql, columns, output.layout) };
}

export async function upload(
  staged: StagedOutput,
  name: string,
  work: string,
  store: Store,
): Promise<Pick<TaskResult, 'rowsOut' | 'shuffle' | 'parts'>> {
  if ('parts' in staged) {
    const uploadPart = async ({ file, ...local }: LocalPart, position: number): Promise<WorkPart> => {
      const part = { ...local, name: `${name}-${position}`, bytes: statSync(file).size };
      await store.write(dataPath(work, part.name), { concat: [file] });
      return part;
    };
    const parts = await pMap(staged.parts, uploadPart, { concurrency: UPLOADS_AT_ONCE });
    return { rowsOut: sum(parts, ({ rows }) => rows), parts };
  }
  const { files, index } = staged;
  if (files.length === 0) return { rowsOut: 0 };
  await store.write(dataPath(work, name), { concat: files });
  return { rowsOut: sum(index, ([, , rows]) => rows), shuffle: { name, index } };
}
