import { pipeline } from 'node:stream/promises';
import { auditSummary } from '../engine/audit/wording.ts';
import { FanjoinError } from '../engine/errors.ts';
import type { Receipt } from '../engine/model/receipt.ts';
import { RunFailure, type RunResult } from '../engine/receipt/run-result.ts';
import { createStore, resolvePath } from '../engine/store/index.ts';
import { formatCount, plural, sum } from '../engine/units.ts';
import { show } from '../engine/wording.ts';
import { formatTable } from './table.ts';
import { formatSeconds, say } from './terminal.ts';

const TABLE_ROWS = 1000;

export interface ReportFlags {
  readonly format?: 'csv' | 'jsonl';
  readonly report?: string;
}

/** Waits for a run, here or on a stack, then writes its receipt and prints its rows and a summary. */
export async function reportRun(start: () => Promise<RunResult>, { format, report }: ReportFlags): Promise<void> {
  if (report !== undefined && !/\.(json|html)$/i.test(report)) {
    throw new FanjoinError('job', `--report takes a file that ends in .json or .html, not "${report}".`);
  }
  const result = await start().catch(async (error: unknown) => {
    if (error instanceof RunFailure) await saveReport(error.receipt, report);
    throw error;
  });
  await saveReport(result.receipt, report);
  if (result.receipt.output === undefined && !result.receipt.reason) await printRows(result, format);
  for (const [alias, join] of Object.entries(result.receipt.joins ?? {})) say(auditSummary(alias, join).join('\n'));
  say(summaryOf(result.receipt), 'dim');
}

async function saveReport(receipt: Receipt, path: string | undefined): Promise<void> {
  if (path === undefined) return;
  const text = /\.html$/i.test(path)
    ? (await import('./page/page.ts')).receiptPage(receipt)
    : `${JSON.stringify(receipt, undefined, 2)}\n`;
  await createStore().write(resolvePath(process.cwd(), path), text);
}

export async function printRows(result: RunResult, format: ReportFlags['format'], header = true): Promise<void> {
  const { stdout } = process;
  if (format !== undefined || !stdout.isTTY)
    return pipeline(result.text(format ?? 'csv', { header }), stdout, { end: false });
  stdout.write(`${formatTable(result.columns, await result.preview(TABLE_ROWS), stdout.columns || 80)}\n`);
  if (result.receipt.rows > TABLE_ROWS)
    say(`These are the first ${formatCount(TABLE_ROWS)} rows. For all, use --output or --format csv.`);
}

export function summaryOf({ status, reason, rows, output, outputs = [], seconds, stages, tables }: Receipt): string {
  if (reason) return `${reason}\nNothing was published.`;
  if (status === 'superseded') return 'A newer run takes the place of this one, which published nothing.';
  const reused = sum(stages, (stage) => stage.reused);
  const tasks = sum(stages, (stage) => stage.tasks);
  const work = `${plural(stages.length, 'stage')}, ${plural(tasks, 'task')}`;
  const reuse = reused > 0 ? ` (${formatCount(reused)} reused)` : '';
  const rejects = Object.entries(tables).flatMap(([name, { badRows, rejects }]) =>
    badRows ? `${plural(badRows, 'bad row')} of ${name} set aside in ${rejects}` : [],
  );
  const skipped = Object.entries(tables).flatMap(([name, { skippedLines, emptyRows }]) => [
    ...(skippedLines
      ? [`${plural(skippedLines, 'line')} of ${name} skipped: titles, comments, footers or headers`]
      : []),
    ...(emptyRows ? [`${plural(emptyRows, 'empty row')} of ${name} skipped`] : []),
  ]);
  const madeText = Object.entries(tables).flatMap(([name, { madeText = {} }]) =>
    Object.entries(madeText).map(
      ([column, { value, path }]) => `${name}.${column} was read as text, because of ${show(value)} in ${path}`,
    ),
  );
  const unread = Object.entries(tables).flatMap(([name, { objects }]) =>
    objects === 0 ? `No file of ${name} was read: none can hold rows that the job wants` : [],
  );
  const replaced = outputs.flatMap(({ output, mode, where }) =>
    mode === 'overwrite' && where === undefined
      ? `All of ${output} was replaced: its mode is overwrite, with no where`
      : [],
  );
  const written = output === undefined ? '' : ` written to ${output}`;
  return [
    ...skipped,
    ...rejects,
    ...madeText,
    ...unread,
    ...replaced,
    `${plural(rows, 'row')}${written} in ${formatSeconds(seconds)}: ${work}${reuse}`,
  ].join('\n');
}
