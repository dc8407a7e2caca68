// No task runs. Each reports an even share of its stage's likely rows, and what a real scan of a few rows reports.
import { openSession } from '../../engine/duckdb/session.ts';
import { known } from '../../engine/errors.ts';
import { withScans } from '../../engine/formats/views.ts';
import type { DoneOutcome } from '../../engine/model/outcome.ts';
import { bytesOf, rowsOf, type ShuffleObject } from '../../engine/model/piece.ts';
import { isWhole, type Scan, scanBytes } from '../../engine/model/scan.ts';
import type { ScanReport } from '../../engine/model/scan-report.ts';
import type { Stage } from '../../engine/model/stage.ts';
import { shuffleInputs, type TaskSpec, tableInputs } from '../../engine/model/task.ts';
import type { Storage } from '../../engine/receipt/aws-model.ts';
import { taskSeconds } from '../../engine/receipt/cost-model.ts';
import { evenIndex } from '../../engine/schedule/forecast.ts';
import type { Head, TurnItem } from '../../engine/schedule/head.ts';
import { readsOfTask } from '../../engine/schedule/share.ts';
import { COMPRESSED_SHARE } from '../../engine/schedule/sizing.ts';
import type { Store } from '../../engine/store/store.ts';
import { KB, sum } from '../../engine/units.ts';

const REHEARSED_BYTES = 8 * KB;

export class Pretender {
  readonly #store: Store;
  readonly #shuffle: Storage;
  /** By stage and input. */
  readonly #reports = new Map<string, ScanReport>();
  #tasks = 0;

  constructor(store: Store, shuffle: Storage) {
    this.#store = store;
    this.#shuffle = shuffle;
  }

  async outcome(spec: TaskSpec, item: TurnItem, head: Head): Promise<DoneOutcome & { readonly shuffleRanges: number }> {
    const reads = readsOfTask(spec);
    const index = this.#index(spec, item, head);
    const [bytes, rows] = [sum(index, (file) => file[1]), sum(index, (file) => file[2])];
    const [firstBucket = 0, firstBytes = 0] = index[0] ?? [];
    const bucketsPerFile = (spec.output.kind === 'shuffle' && spec.output.bucketsPerFile) || 1;
    // The name tells a merging task which buckets a piece of this object holds.
    const name = `${item.task}-${[firstBucket, firstBytes, bucketsPerFile].join('-')}`;
    const reports: ScanReport[] = [];
    for (const { name, scan } of tableInputs(spec)) reports.push(await this.#report(`${item.stage} ${name}`, scan));
    return {
      status: 'done',
      rowsIn: reads.rows + sum(reports, (report) => report.rows),
      rowsOut: rows,
      ...(spec.output.kind === 'parts' ? { parts: [{ name, folder: '', rows, bytes }] } : { shuffle: { name, index } }),
      reports,
      startedAt: Date.now(),
      milliseconds: 1000 * taskSeconds({ ...reads, kind: item.kind }, this.#shuffle),
      usage: { get: reads.ranges, put: 1, list: 0, bytesRead: reads.bytes },
      shuffleRanges: reads.shuffleRanges,
    };
  }

  #index(spec: TaskSpec, { stage: id }: TurnItem, { plan, entries }: Head): ShuffleObject['index'] {
    const bucketsPerFile = (spec.output.kind === 'shuffle' && spec.output.bucketsPerFile) || 1;
    const stage = plan?.stages.find((planned) => planned.id === id);
    const place = { task: this.#tasks++, tasks: known(entries[id]).shares, firstBucket: 0, bucketsPerFile };
    if (stage) return evenIndex(stage, { ...place, span: stage.buckets ?? 1 });

    // A merging or gathering task writes what it reads.
    const { pieces } = known(shuffleInputs(spec)[0]);
    const likely = { rows: rowsOf(pieces), bytes: bytesOf(pieces) / COMPRESSED_SHARE };
    const { object, start } = known(pieces[0]);
    const [first = 0, bytes = 1, span = 1] = object.split('-').slice(1).map(Number);
    const merged = id.endsWith('+') ? { firstBucket: first + (start / bytes) * span, span } : { span: 1 };
    return evenIndex({ likely } as Stage, { ...place, tasks: 1, ...merged });
  }

  async #report(key: string, scan: Scan): Promise<ScanReport> {
    const extent = known(scan.extents[0]);
    const end = Math.min(extent.bytes, REHEARSED_BYTES);
    const rehearsed =
      this.#reports.get(key) ?? (await this.#scan({ ...scan, extents: [{ ...extent, start: 0, end }] }));
    this.#reports.set(key, rehearsed);
    const rows = Math.round((rehearsed.rows * scanBytes(scan)) / end);
    return { ...rehearsed, rows, boundary: isWhole(extent) ? undefined : rehearsed.boundary };
  }

  async #scan(scan: Scan): Promise<ScanReport> {
    using session = await openSession();
    const count = (): Promise<unknown> => session.all('SELECT count(*) FROM rows');
    const { reports } = await withScans([{ name: 'rows', scan }], { store: this.#store, session }, count);
    return known(reports[0]);
  }
}
