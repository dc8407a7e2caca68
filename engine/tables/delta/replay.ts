import pMap from 'p-map';
import { FanjoinError } from '../../errors.ts';
import type { ReadContext } from '../../formats/format.ts';
import type { Pinned } from '../../model/object.ts';
import {
  type Action,
  type AddedFile,
  type CheckpointPart,
  type Metadata,
  openCheckpointPart,
  type Protocol,
  readCommit,
} from './actions.ts';
import { locate } from './locations.ts';
import { LOG, type LogSegment } from './log-files.ts';

const READS_AT_ONCE = 16;

export interface TableState extends Disposable {
  readonly protocol: Protocol;
  readonly metadata: Metadata;
  /** The files that are in the table. Nothing else may use the session until the last has come. */
  files(): AsyncIterable<AddedFile>;
}

/** Works out a version from its checkpoint and commits: of each thing, the latest action counts. */
export async function replay(folder: string, segment: LogSegment, context: ReadContext): Promise<TableState> {
  const commits = await pMap(segment.commits, ({ path }) => readCommit(path, context.store), {
    concurrency: READS_AT_ONCE,
  });
  const parts: CheckpointPart[] = [];
  const open = async (objects: readonly Pinned[]): Promise<void> => {
    parts.push(...(await pMap(objects, (object) => openCheckpointPart(object, context), { concurrency: 4 })));
  };
  await open(segment.checkpoint);
  const general: Action[] = [];
  for (const part of parts)
    for await (const action of part.actions(['protocol', 'metaData', 'sidecar'])) general.push(action);
  const sidecars = general.flatMap(({ sidecar }) => sidecar ?? []);
  const sidecarFolder = `${folder}${LOG}_sidecars/`;
  await open(
    sidecars.map(({ path, sizeInBytes: bytes }) => ({ path: locate(path, sidecarFolder), bytes, version: '' })),
  );

  const actions = general.concat(commits.flat());
  const protocol = actions.findLast((action) => action.protocol)?.protocol;
  const metadata = actions.findLast((action) => action.metaData)?.metaData;
  if (!protocol || !metadata) {
    throw new FanjoinError(
      'data',
      `The log of ${folder} gives no ${protocol ? 'metaData' : 'protocol'}, so it is not whole.`,
    );
  }
  return {
    protocol,
    metadata,
    async *files() {
      // A file with a new deletion vector is removed with the old one and added again, in either order.
      const idOf = ({ path, deletionVector: vector }: NonNullable<Action['remove']>): string =>
        JSON.stringify([locate(path, folder), vector?.storageType, vector?.pathOrInlineDv, vector?.offset]);
      const changed = new Map<string, AddedFile | undefined>();
      for (const commit of commits) {
        for (const { remove } of commit) if (remove) changed.set(idOf(remove), undefined);
        for (const { add } of commit) if (add) changed.set(idOf(add), add);
      }
      for (const part of parts)
        for await (const { add } of part.actions(['add'])) if (add && !changed.has(idOf(add))) yield add;
      for (const add of changed.values()) if (add) yield add;
    },
    [Symbol.dispose]: () => {
      for (const part of parts) part[Symbol.dispose]();
    },
  };
}
