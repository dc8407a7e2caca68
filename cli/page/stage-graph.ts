import type { Receipt, StageReceipt } from '../../engine/model/receipt.ts';
import { formatBytes, formatCount, plural } from '../../engine/units.ts';
import { html, type Markup } from './html.ts';
import { stageColour } from './style.ts';

const WIDTH = 250;
const HEIGHT = 80;
const GAP_X = 20;
const GAP_Y = 36;

interface Node {
  readonly x: number;
  readonly y: number;
  readonly stage: StageReceipt;
}

/** The stages from the tables at the top to the result at the bottom. A line is thicker the more rows it carries. */
export function stageGraph({ stages }: Receipt): Markup {
  const levels = levelsOf(stages);
  const width = Math.max(...levels.map((level) => level.length)) * (WIDTH + GAP_X) - GAP_X;
  const nodes = new Map<number, Node>();
  for (const [level, members] of levels.entries()) {
    const left = (width - members.length * (WIDTH + GAP_X) + GAP_X) / 2;
    for (const [position, stage] of members.entries()) {
      nodes.set(stage.number, { stage, x: left + position * (WIDTH + GAP_X), y: level * (HEIGHT + GAP_Y) });
    }
  }
  const mostRows = Math.max(1, ...stages.map(({ rowsOut }) => rowsOut));
  const edges = [...nodes.values()].flatMap((to) =>
    stagesRead(to.stage).flatMap((number) => {
      const from = nodes.get(number);
      return from ? edge(from, to, 1.5 + 14 * Math.sqrt(from.stage.rowsOut / mostRows)) : [];
    }),
  );
  const height = levels.length * (HEIGHT + GAP_Y) - GAP_Y;
  return html`<div class="scroll"><svg id="graph" width="${width}" height="${height}">${edges}${[...nodes.values()].map(box)}</svg></div>`;
}

/** Each stage sits just above its first reader, so that lines stay short. */
function levelsOf(stages: readonly StageReceipt[]): StageReceipt[][] {
  const heights = new Map<number, number>();
  for (const stage of stages.toReversed()) {
    const above = (heights.get(stage.number) ?? 0) + 1;
    for (const number of stagesRead(stage)) heights.set(number, Math.max(above, heights.get(number) ?? 0));
  }
  const top = Math.max(0, ...heights.values());
  return Array.from({ length: top + 1 }, (_, level) =>
    stages.filter(({ number }) => (heights.get(number) ?? 0) === top - level),
  );
}

function stagesRead({ reads }: StageReceipt): number[] {
  return reads.filter((read) => typeof read === 'number');
}

function edge(from: Node, to: Node, thickness: number): Markup {
  const x1 = from.x + WIDTH / 2;
  const y1 = from.y + HEIGHT;
  // Off centre, so that lines into one stage stay apart.
  const x2 = to.x + WIDTH / 2 + (from.x - to.x) / 6;
  const y2 = to.y;
  const middle = (y1 + y2) / 2;
  return html`<path class="edge" stroke-width="${thickness}" d="M${x1} ${y1}C${x1} ${middle} ${x2} ${middle} ${x2} ${y2}"/>`;
}

function box({ x, y, stage }: Node): Markup {
  const { number, kind, title, tasks, reused, rowsIn, rowsOut, bytesRead } = stage;
  const work = [
    plural(tasks, kind === 'map' ? 'mapper' : 'reducer'),
    reused > 0 && `${formatCount(reused)} reused`,
    bytesRead > 0 && formatBytes(bytesRead),
  ];
  return html`<foreignObject x="${x}" y="${y}" width="${WIDTH}" height="${HEIGHT}">
    <div class="node" style="border-left-color: ${stageColour(number)}" title="${title}">
      <b>${number}. ${title}</b>
      <div>${formatCount(rowsIn)} → ${plural(rowsOut, 'row')}</div>
      <div class="soft">${tasks === 0 ? 'not started' : work.filter(Boolean).join(' · ')}</div>
    </div></foreignObject>`;
}
