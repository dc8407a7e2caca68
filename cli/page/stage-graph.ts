import { formatBytes, formatCount, plural } from '../../engine/units.ts';
import { formatSeconds } from '../terminal.ts';
import { html, type Markup } from './html.ts';
import type { ShownStage } from './shown-stages.ts';
import { STAGE_HEIGHT, stageColour } from './style.ts';

const LANE_WIDTH = 26;
/** Lanes narrow so that all of them fit in this. */
const MOST_WIDTH = 208;
const DOT_RADIUS = 6;

interface Dot {
  readonly x: number;
  readonly y: number;
  readonly stage: ShownStage;
}

/**
 * A line of text for each stage, beside lanes that lead from each to those that read it, as in a log of commits. It
 * grows only downwards, so any plan fits the page. A lane is thicker the more rows it carries.
 */
export function stageGraph(stages: readonly ShownStage[]): Markup {
  const lanes = lanesOf(stages);
  const laneCount = Math.max(...lanes) + 1;
  const laneWidth = Math.min(LANE_WIDTH, MOST_WIDTH / laneCount);
  const dots = stages.map((stage, line) => ({
    stage,
    x: DOT_RADIUS + 2 + (lanes[line] ?? 0) * laneWidth,
    y: (line + 0.5) * STAGE_HEIGHT,
  }));
  const mostRows = Math.max(1, ...stages.map(({ rowsOut }) => rowsOut));
  const thicknessOf = ({ rowsOut }: ShownStage): number => 1.5 + (laneWidth / 4) * Math.sqrt(rowsOut / mostRows);
  const edges = dots.flatMap((to) =>
    dots
      .filter(({ stage }) => to.stage.reads.includes(stage.number))
      .map((from) => edge(from, to, thicknessOf(from.stage))),
  );
  const circles = dots.map(
    ({ x, y, stage }) => html`<circle cx="${x}" cy="${y}" r="${DOT_RADIUS}" fill="${stageColour(stage.number)}"/>`,
  );
  const width = 2 * (DOT_RADIUS + 2) + (laneCount - 1) * laneWidth;
  const longest = Math.max(0.001, ...stages.map(({ seconds }) => seconds));
  return html`<div id="graph">
    <svg width="${width}" height="${stages.length * STAGE_HEIGHT}">${edges}${circles}</svg>
    <div>${stages.map((stage) => node(stage, longest))}</div>
  </div>`;
}

/** A stage holds its lane down to its last reader, which carries on in it if it can. */
function lanesOf(stages: readonly ShownStage[]): number[] {
  const heldUntil: number[] = [];
  return stages.map(({ number }, line) => {
    const ending = heldUntil.indexOf(line);
    const free = ending >= 0 ? ending : heldUntil.findIndex((last) => last < line);
    const lane = free >= 0 ? free : heldUntil.length;
    heldUntil[lane] = Math.max(
      line,
      stages.findLastIndex(({ reads }) => reads.includes(number)),
    );
    return lane;
  });
}

/** Down its own lane, and across only in the last half line. */
function edge(from: Dot, to: Dot, thickness: number): Markup {
  const path = html`M${from.x} ${from.y}V${to.y - STAGE_HEIGHT / 2}Q${from.x} ${to.y} ${to.x} ${to.y}`;
  return html`<path class="edge" stroke="${stageColour(from.stage.number)}" stroke-width="${thickness}" d="${path}"/>`;
}

function node(stage: ShownStage, longest: number): Markup {
  const { number, count, kind, label, title, tasks, reused, rowsIn, rowsOut, bytesRead, seconds } = stage;
  const work = [
    plural(tasks, count > 1 ? 'task' : { map: 'mapper', reduce: 'reducer' }[kind]),
    reused > 0 && `${formatCount(reused)} reused`,
    bytesRead > 0 && formatBytes(bytesRead),
  ];
  const bar = html`<i style="width: ${(100 * seconds) / longest}%; background: ${stageColour(number)}"></i>`;
  return html`<div class="node">
    <b title="${title}">${label}</b>
    <div>
      <div>${count > 1 ? plural(count, 'stage') : `${formatCount(rowsIn)} → ${plural(rowsOut, 'row')}`}</div>
      <div class="soft">${tasks === 0 ? 'not started' : work.filter(Boolean).join(' · ')}</div>
    </div>
    <div class="time soft">${seconds > 0 && html`${formatSeconds(seconds)}${bar}`}</div>
  </div>`;
}
