import type { Progress, StageProgress } from '../engine/model/receipt.ts';
import { formatCount } from '../engine/units.ts';
import { clip, printable, say } from './terminal.ts';

const BAR_WIDTH = 20;

/** A listener that redraws a bar per stage on standard error, or undefined when that is not a terminal. */
export function progressBars(): ((progress: Progress) => void) | undefined {
  const { stderr } = process;
  if (!stderr.isTTY) return undefined;
  let drawn = 0;
  return ({ stages }) => {
    // Lines that have scrolled away cannot be redrawn, so a long plan shows the part that is running.
    const room = Math.max(1, (stderr.rows || 24) - 1);
    const running = stages.findIndex(({ tasks, done }) => tasks === 0 || done < tasks);
    const first = Math.max(0, Math.min(running < 0 ? stages.length : running, stages.length - room));
    const lines = stages.slice(first, first + room).map((stage) => clip(barOf(stage), (stderr.columns || 80) - 1));
    stderr.moveCursor(0, -drawn);
    stderr.clearScreenDown();
    stderr.write(lines.map((line) => `${line}\n`).join(''));
    drawn = lines.length;
  };
}

function barOf({ number, kind, title, tasks, done, reused }: StageProgress): string {
  const count = tasks === 0 ? '' : `${formatCount(done)}/${formatCount(tasks)}`;
  const note = reused > 0 ? `(${formatCount(reused)} reused) ` : '';
  return `${String(number).padStart(2)} ${kind.padEnd(6)} ${bar(done, tasks)} ${count.padStart(7)}  ${note}${printable(title)}`;
}

function bar(done: number, total: number): string {
  return '█'.repeat(total === 0 ? 0 : Math.floor((BAR_WIDTH * done) / total)).padEnd(BAR_WIDTH, '░');
}

/** One bar for several runs, below a line for each that has ended. It is drawn only on a terminal. */
export class OneBar {
  readonly #total: number;
  #done = 0;
  #failed = 0;

  constructor(total: number) {
    this.#total = total;
    this.#draw();
  }

  advance(summary: string, failed: number): void {
    this.end();
    say(summary, 'dim');
    this.#done++;
    this.#failed = failed;
    this.#draw();
  }

  /** Lets something else be written to the terminal. */
  async paused(write: () => Promise<void>): Promise<void> {
    this.end();
    await write();
    this.#draw();
  }

  end(): void {
    if (process.stderr.isTTY) process.stderr.write('\r\x1b[K');
  }

  #draw(): void {
    const failures = this.#failed > 0 ? ` (${formatCount(this.#failed)} failed)` : '';
    const count = `${formatCount(this.#done)}/${formatCount(this.#total)}${failures}`;
    if (process.stderr.isTTY) process.stderr.write(`${bar(this.#done, this.#total)} ${count}`);
  }
}
