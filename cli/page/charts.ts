import { formatBytes, formatCount, plural } from '../../engine/units.ts';
import { html, type Markup } from './html.ts';
import type { ShownStage } from './shown-stages.ts';
import { stageColour } from './style.ts';

const TIMELINE_WIDTH = 1030;
const TIMELINE_HEIGHT = 320;
const AXIS_HEIGHT = 22;
const MOST_BARS = 256;

export function legend(entries: readonly (readonly [colour: string, label: string])[]): Markup {
  return html`<div class="legend">${entries.map(([colour, label]) => html`<span><i style="background: ${colour}"></i>${label}</span>`)}</div>`;
}

/** A bar per task, in as many lanes as there were tasks at once. */
export function timeline(stages: readonly ShownStage[], seconds: number): Markup {
  const laneEnds: number[] = [];
  const tasks = stages
    .flatMap(({ number, label, timeline }) =>
      timeline.map(([start, duration, rows]) => ({ number, label, start, duration, rows })),
    )
    .sort((a, b) => a.start - b.start)
    .map((task) => {
      const free = laneEnds.findIndex((end) => end <= task.start);
      const lane = free < 0 ? laneEnds.length : free;
      laneEnds[lane] = task.start + task.duration;
      return { ...task, lane };
    });
  if (tasks.length === 0) return html`<p class="soft">No task ran to its end in this run.</p>`;

  const span = Math.max(1, seconds * 1000, ...laneEnds);
  const scale = TIMELINE_WIDTH / span;
  const laneHeight = Math.min(34, TIMELINE_HEIGHT / laneEnds.length);
  const height = laneHeight * laneEnds.length;
  const bars = tasks.map(({ number, label, start, duration, rows, lane }) => {
    const width = duration * scale;
    return html`<rect x="${start * scale}" y="${lane * laneHeight}" width="${width > 4 ? width - 1 : Math.max(width, 0.6)}" height="${laneHeight > 4 ? laneHeight - 2 : laneHeight}" fill="${stageColour(number)}"><title>Stage ${label.split('.')[0]}: ${plural(rows, 'row')} in ${formatCount(duration)} ms</title></rect>`;
  });
  const step = tickStep(span);
  const ticks = Array.from({ length: Math.ceil((span * 0.96) / step) }, (_, tick) => {
    const x = tick * step * scale;
    return html`<path class="rule" d="M${x} 0V${height + AXIS_HEIGHT}"/><text class="soft" x="${x + 4}" y="${height + 16}">${String((tick * step) / 1000)} s</text>`;
  });
  const ran = stages.filter((stage) => stage.timeline.length > 0);
  return html`<svg id="timeline" viewBox="0 0 ${TIMELINE_WIDTH} ${height + AXIS_HEIGHT + 10}">${ticks}${bars}</svg>
    ${legend(ran.map(({ number, label }) => [stageColour(number), label]))}`;
}

/** 1, 2 or 5 times a power of ten, giving up to ten ticks. */
function tickStep(span: number): number {
  const power = 10 ** Math.max(0, Math.floor(Math.log10(span / 10)));
  return power * ([1, 2, 5].find((factor) => span / (power * factor) <= 10) ?? 10);
}

/** A bar per partition. Where there are too many to draw, each bar is the largest of its neighbours, so skew still shows. */
export function partitionChart({ number, label, partitionBytes = [] }: ShownStage): Markup {
  const group = Math.ceil(partitionBytes.length / MOST_BARS);
  const bars = Array.from({ length: Math.ceil(partitionBytes.length / group) }, (_, bar) =>
    Math.max(...partitionBytes.slice(bar * group, (bar + 1) * group)),
  );
  const largest = Math.max(...bars);
  const median = partitionBytes.toSorted((a, b) => a - b)[Math.floor(partitionBytes.length / 2)] ?? 0;
  const gap = bars.length > 64 ? 0 : 0.15;
  const shapes = bars.map((bytes, bar) => {
    const height = bytes === 0 ? 0 : Math.max(1, (100 * bytes) / largest);
    return html`<rect x="${bar + gap / 2}" y="${100 - height}" width="${1 - gap}" height="${height}"><title>${formatBytes(bytes)}</title></rect>`;
  });
  return html`<div class="partitions">
    <svg viewBox="0 0 ${bars.length} 100" preserveAspectRatio="none" width="100%" height="72" fill="${stageColour(number)}">${shapes}</svg>
    <h3>${label}</h3>
    <p class="soft">${plural(partitionBytes.length, 'partition')} · median ${formatBytes(median)} · largest ${formatBytes(largest)}</p>
  </div>`;
}
