import { FanjoinError } from '../../errors.ts';
import { FolderStore } from '../folder-store.ts';
import type { Store } from '../store.ts';

export class S3Store extends FolderStore {
  constructor(sources: Store) {
    super(sources);
    throw new FanjoinError('run', 'This build cannot read S3 yet.');
  }
}
