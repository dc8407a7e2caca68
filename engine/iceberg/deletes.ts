import { overlaps, rangeInFile } from './bounds.ts';
import { POSITION_DELETES } from './manifest-schemas.ts';
import { type Entry, metric } from './manifests.ts';
import { type Metadata, schemaWithField, specWithId } from './metadata.ts';
import { partitionKey } from './transforms.ts';

/** The id of the column `file_path` in a file of position deletes. */
const FILE_PATH = 2147483546;
const EVERYWHERE = '';

/** Which delete files apply to which data files. */
export class DeleteIndex {
  /** By the one file that they name, by their partition, or under `EVERYWHERE`. */
  readonly #groups = new Map<string, Entry[]>();
  readonly #metadata: Metadata;
  readonly #types = new Map<number, string>();

  constructor(metadata: Metadata, deletes: readonly Entry[]) {
    this.#metadata = metadata;
    for (const entry of deletes) {
      const key = this.#groupOf(entry);
      if (!this.#groups.has(key)) this.#groups.set(key, []);
      this.#groups.get(key)?.push(entry);
      for (const id of entry.file.equality_ids ?? []) {
        if (!this.#types.has(id)) this.#types.set(id, schemaWithField(metadata, id).field.type as string);
      }
    }
  }

  of(data: Entry): Entry[] {
    if (this.#groups.size === 0) return [];
    return [`file ${data.file.file_path}`, partitionKey(data.specId, data.partition), EVERYWHERE]
      .flatMap((key) => this.#groups.get(key) ?? [])
      .filter((deletes) => this.#applies(deletes, data));
  }

  #groupOf({ file, specId, partition }: Entry): string {
    if (file.content === POSITION_DELETES) {
      const [least, greatest] = [metric(file.lower_bounds, FILE_PATH), metric(file.upper_bounds, FILE_PATH)];
      const only = file.referenced_data_file ?? (least && greatest?.equals(least) ? least.toString() : undefined);
      if (only !== undefined) return `file ${only}`;
    } else if (specWithId(this.#metadata, specId).fields.every(({ transform }) => transform === 'void')) {
      return EVERYWHERE;
    }
    return partitionKey(specId, partition);
  }

  /** Positions may be deleted by the commit that adds them, and values only by a later one. */
  #applies(deletes: Entry, data: Entry): boolean {
    if (deletes.file.content === POSITION_DELETES) return data.sequence <= deletes.sequence;
    const mayMatch = (id: number): boolean => {
      const column = { id, type: this.#types.get(id) as string };
      const bothHaveNull = [deletes, data].every(({ file }) => metric(file.null_value_counts, id) !== 0n);
      return bothHaveNull || overlaps(rangeInFile(deletes, [], column), rangeInFile(data, [], column));
    };
    return data.sequence < deletes.sequence && (deletes.file.equality_ids ?? []).every(mayMatch);
  }
}
