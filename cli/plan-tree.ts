import type { StageInput } from '../engine/model/stage.ts';
import { formatDollars } from '../engine/receipt/cost-model.ts';
import { type Forecast, type StageForecast, storedBytes } from '../engine/schedule/forecast.ts';
import { formatBytes, formatCount, plural } from '../engine/units.ts';
import { formatSeconds, printable } from './terminal.ts';

const SPREADS: Record<StageInput['spread'], string> = {
  split: 'by split',
  range: 'by range of its key',
  partition: 'by partition',
  divisible: 'by partition, hot ones divided',
  whole: 'whole',
};

/** The stages as a tree from the result down to the tables, and the estimate for AWS. */
export function formatPlan({ stages, result, dollars, seconds, concurrency }: Forecast): string {
  const shown = new Set<number>();
  const positionOf = (id: string): number => stages.findIndex(({ stage }) => stage.id === id);

  const stageLines = (position: number, how: string): string[] => {
    const entry = stages[position];
    if (!entry) return [];
    const heading = `Stage ${position + 1} (${entry.kind}): ${entry.stage.title}${how}`;
    if (shown.has(position)) return [`${heading}, as above`];
    shown.add(position);
    const children = entry.stage.inputs.map((input) => inputLines(input, entry));
    const details = [sizeOf(entry), ...entry.stage.reasons].map(
      (line) => `${children.length > 0 ? '│' : ' '}  ${line}`,
    );
    return [heading, ...details, ...children.flatMap((lines, child) => branch(lines, child === children.length - 1))];
  };

  const inputLines = ({ from, spread }: StageInput, reader: StageForecast): string[] => {
    const isBroadcast = spread === 'whole' && reader.stage.inputs.some((input) => input.spread !== 'whole');
    const how = ` [${isBroadcast ? 'broadcast' : SPREADS[spread]}]`;
    if ('table' in from) {
      const filters = from.predicates.length > 0 ? ` where ${from.predicates.map(({ sql }) => sql).join(' and ')}` : '';
      return [`Table ${from.table} (${from.columns.join(', ')})${filters}${how}`];
    }
    return stageLines(positionOf(from.stage), how);
  };

  const tree = stageLines(positionOf(result), '');
  for (let position = stages.length - 1; position >= 0; position--) {
    if (!shown.has(position)) tree.push('', ...stageLines(position, ''));
  }
  const estimate = `Estimated cost on AWS: ${formatDollars(dollars)}, in about ${formatSeconds(seconds)} with up to ${formatCount(concurrency)} tasks at once. This is a model.`;
  return [...tree, '', estimate].map(printable).join('\n');
}

function sizeOf({ stage, tasks, bytes }: StageForecast): string {
  const buckets = stage.buckets === undefined ? '' : ` in ${plural(stage.buckets, 'partition')}`;
  return `${plural(tasks, 'task')}, reading ${formatBytes(bytes)} and writing about ${formatBytes(storedBytes(stage))}${buckets}`;
}

function branch(lines: readonly string[], isLast: boolean): string[] {
  const [first, rest] = isLast ? ['└─ ', '   '] : ['├─ ', '│  '];
  return lines.map((line, position) => (position === 0 ? first : rest) + line);
}
