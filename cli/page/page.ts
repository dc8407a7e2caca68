import type { Receipt } from '../../engine/model/receipt.ts';
import { formatDollars } from '../../engine/receipt/cost-model.ts';
import { formatBytes, formatCount, sum } from '../../engine/units.ts';
import { formatSeconds } from '../terminal.ts';
import { partitionChart, timeline } from './charts.ts';
import { html, type Markup } from './html.ts';
import { joinSection } from './joins.ts';
import { shownStages } from './shown-stages.ts';
import { stageGraph } from './stage-graph.ts';
import { STYLE } from './style.ts';

/** The receipt as one page that loads nothing and runs nothing. */
export function receiptPage(receipt: Receipt): string {
  const { run, status, startedAt, output, error, seconds, joins = {}, counters = {} } = receipt;
  const stages = shownStages(receipt.stages);
  const shuffles = stages.filter(({ partitionBytes }) => partitionBytes?.some((bytes) => bytes > 0));
  const counterRows = Object.entries(counters).map(([name, count]) => [name, formatCount(count)]);
  return html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>fanjoin run ${run}: ${status}</title>
<style>${STYLE}</style>
<header>
  <h1>Run <span class="${status}">${status}</span></h1>
  <p class="soft">${run} · ${startedAt.replace('T', ' ').slice(0, 19)} UTC${output && html` · ${output}`}</p>
</header>
${error && html`<section><pre class="failed">${error.message}</pre></section>`}
${tiles(receipt)}
${sqlSection(receipt)}
${Object.entries(joins).map(([alias, join]) => joinSection(alias, join))}
${stages.length > 0 && html`<section><h2>Stages</h2>${stageGraph(stages)}</section><section><h2>Tasks</h2>${timeline(stages, seconds)}</section>`}
${shuffles.length > 0 && html`<section><h2>Partition sizes</h2><div class="columns">${shuffles.map(partitionChart)}</div></section>`}
${table(['Counter', 'Count'], counterRows)}
${inputs(receipt)}
</html>
`.text;
}

function tiles({ rows, seconds, stages, requests, estimatedCost }: Receipt): Markup {
  const reused = sum(stages, (stage) => stage.reused);
  const figures = [
    [formatCount(rows), 'rows'],
    [formatSeconds(seconds), 'in all'],
    [formatCount(sum(stages, (stage) => stage.tasks)), reused > 0 ? `tasks, ${formatCount(reused)} reused` : 'tasks'],
    [formatBytes(sum(stages, (stage) => stage.bytesRead)), 'read'],
    [formatCount(requests.get + requests.put + requests.list), 'requests'],
    [formatDollars(estimatedCost), 'estimate for AWS'],
  ];
  return html`<div class="tiles">${figures.map(([figure, label]) => html`<div class="tile"><b>${figure}</b><span class="soft">${label}</span></div>`)}</div>`;
}

function sqlSection({ queries = [] }: Receipt): Markup | false {
  const blocks = queries.map(
    ({ step, sql }) => html`${queries.length > 1 && html`<h3>${step}</h3>`}<code class="sql">${sql.trim()}</code>`,
  );
  return blocks.length > 0 && html`<section><h2>SQL</h2>${blocks}</section>`;
}

function inputs({ tables }: Receipt): Markup | false {
  return table(
    ['Table', 'Objects', 'Size', 'Bad rows'],
    Object.entries(tables).map(([name, { objects, bytes, badRows = 0, rejects }]) => [
      rejects ? `${name} (bad rows are in ${rejects})` : name,
      formatCount(objects),
      formatBytes(bytes),
      formatCount(badRows),
    ]),
  );
}

function table(headings: readonly string[], rows: readonly (readonly string[])[]): Markup | false {
  const body = rows.map((row) => html`<tr>${row.map((cell) => html`<td>${cell}</td>`)}</tr>`);
  return (
    rows.length > 0 &&
    html`<section><table><tr>${headings.map((heading) => html`<th>${heading}</th>`)}</tr>${body}</table></section>`
  );
}
