import { MOST_KEY_ROWS } from '../model/stage.ts';
import { MB } from '../units.ts';
import type { PlanSettings } from './query.ts';

/** The sizes at which one way of moving rows gives way to another. Bytes are before compression. */
export interface Limits {
  /** The most that many tasks may each read whole. */
  readonly broadcastBytes: number;
  /** This much is not worth a stage of its own, nor sharing out among tasks. */
  readonly tinyBytes: number;
  /** A table that one task may read alone, if that saves a turn. */
  readonly dimensionBytes: number;
  /** A join that gives more is shared out, however tiny its sides. */
  readonly oneTaskRows: number;
  readonly rowsPerMapper: number;
  /** A join's side with no more rows than this may skip the other's files by its keys. */
  readonly fewKeyRows: number;
}

const MAX_BROADCAST_BYTES = 128 * MB;
/** A hash table takes several times the bytes of its rows, and shares the task's memory with the rest of the stage. */
const MEMORY_PER_BROADCAST_BYTE = 8;

export function limitsOf({ taskBytes, shrink = 1 }: PlanSettings): Limits {
  return {
    broadcastBytes: Math.min(MAX_BROADCAST_BYTES, taskBytes / MEMORY_PER_BROADCAST_BYTE) / shrink,
    tinyBytes: (8 * MB) / shrink,
    dimensionBytes: (32 * MB) / shrink,
    oneTaskRows: 20_000_000 / shrink,
    rowsPerMapper: 2_000_000 / shrink,
    fewKeyRows: MOST_KEY_ROWS / shrink,
  };
}
