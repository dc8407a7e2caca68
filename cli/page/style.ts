import { html } from './html.ts';

const STAGE_COLOURS = ['#3b82c4', '#d9822b', '#3a9d6e', '#9268c4', '#c8527c', '#2ba3ad', '#a08c2a', '#6d7f99'];

/** Of a line of the stage graph, in pixels. */
export const STAGE_HEIGHT = 44;

/** A stage has one colour wherever it appears. */
export function stageColour(number: number): string {
  return STAGE_COLOURS[(number - 1) % STAGE_COLOURS.length] ?? 'gray';
}

export const STYLE = html`
:root { color-scheme: light dark; --page: #f6f7f9; --card: #fff; --ink: #1c2430; --soft: #626d7c; --line: #dde1e7;
  --good: #2f8f5f; --warn: #d9822b; --bad: #c9403a; }
@media (prefers-color-scheme: dark) {
  :root { --page: #14181e; --card: #1d232c; --ink: #e6e9ee; --soft: #9aa5b4; --line: #343d4a; --bad: #ef6f68; }
}
* { box-sizing: border-box; }
body { margin: 0 auto; padding: 32px 24px; max-width: 1120px; background: var(--page); color: var(--ink);
  font: 15px/1.45 system-ui, sans-serif; font-variant-numeric: tabular-nums; overflow-wrap: anywhere; }
h1 { margin: 0; font-size: 26px; }
h2 { margin: 0 0 12px; font-size: 16px; }
h3 { margin: 0 0 4px; font-size: 13px; font-weight: 600; color: var(--soft); }
p { margin: 4px 0; }
section, .tile { background: var(--card); border: 1px solid var(--line); border-radius: 10px; padding: 16px 20px; }
section { margin-top: 16px; }
pre { margin: 0; white-space: pre-wrap; font-size: 13px; }
code { white-space: pre-wrap; font-size: 13px; }
table { width: 100%; border-collapse: collapse; }
td, th { padding: 4px 0 4px 16px; text-align: right; border-top: 1px solid var(--line); white-space: nowrap; }
th { border: 0; font-size: 13px; font-weight: 600; color: var(--soft); }
td:first-child, th:first-child { padding-left: 0; text-align: left; white-space: normal; }
svg { display: block; max-width: 100%; }
svg text { fill: var(--ink); font-size: 12px; }
.soft, svg .soft { color: var(--soft); fill: var(--soft); }
.succeeded { color: var(--good); } .failed { color: var(--bad); } .superseded { color: var(--warn); }
.tiles { display: grid; grid-template-columns: repeat(auto-fit, minmax(150px, 1fr)); gap: 12px; margin-top: 20px; }
.tile b { display: block; font-size: 21px; white-space: nowrap; }
.tile span, .partitions p { font-size: 13px; }
.columns { display: grid; grid-template-columns: repeat(auto-fill, minmax(280px, 1fr)); gap: 16px 32px; margin-top: 12px; }
.shares { display: flex; gap: 2px; height: 26px; margin: 8px 0; border-radius: 6px; overflow: hidden; }
.shares i { min-width: 3px; }
.legend { display: flex; flex-wrap: wrap; gap: 2px 20px; font-size: 13px; }
.legend i { display: inline-block; width: 10px; height: 10px; margin-right: 6px; border-radius: 2px; }
.hint { margin-top: 10px; padding-left: 10px; border-left: 3px solid var(--warn); }
#graph { display: grid; grid-template-columns: auto minmax(0, 1fr); gap: 10px; }
#graph circle { stroke: var(--card); stroke-width: 2; }
.node { display: grid; grid-template-columns: minmax(0, 1fr) minmax(0, 250px) 110px; gap: 16px; align-items: center;
  height: ${STAGE_HEIGHT}px; font-size: 13px; line-height: 1.3; }
.node + .node { border-top: 1px solid var(--line); }
.node b { display: -webkit-box; -webkit-box-orient: vertical; -webkit-line-clamp: 2; overflow: hidden; font-weight: 600; }
.node div { overflow: hidden; white-space: nowrap; text-overflow: ellipsis; }
.time i { display: block; height: 5px; margin-top: 2px; border-radius: 2px; }
@media (max-width: 760px) { .node { grid-template-columns: minmax(0, 3fr) minmax(0, 2fr); } .time { display: none; } }
.edge { fill: none; opacity: 0.55; }
.sql { display: block; max-height: 26em; overflow-y: auto; } .sql + h3 { margin-top: 14px; }
.rule { stroke: var(--line); }
`;
