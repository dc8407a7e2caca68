import { formatKey, formatShare, nearMissNotes } from '../../engine/audit/wording.ts';
import type { ExampleKind, JoinReceipt } from '../../engine/model/receipt.ts';
import { formatCount, plural } from '../../engine/units.ts';
import { legend } from './charts.ts';
import { html, type Markup } from './html.ts';

export function joinSection(alias: string, join: JoinReceipt): Markup {
  const { leftRows, unmatched, nullKeys, rowsOut, duplicateKeys, unmatchedKeys = 0, examples } = join;
  const shares = [
    { colour: 'var(--good)', label: 'matched', rows: leftRows - unmatched },
    { colour: 'var(--bad)', label: 'with no match', rows: unmatched - nullKeys },
    { colour: 'var(--warn)', label: 'with a NULL key', rows: nullKeys },
  ].filter(({ rows }) => rows > 0);
  const keys = (kind: ExampleKind, heading: string): Markup | false =>
    examples[kind].length > 0 &&
    html`<div><table><tr><th>${heading}</th><th>Rows</th></tr>${examples[kind].map(
      (example) => html`<tr><td><code>${formatKey(example)}</code></td><td>${formatCount(example.rows)}</td></tr>`,
    )}</table></div>`;

  return html`<section class="join">
    <h2>Join with ${alias} <span class="soft">· ${plural(leftRows, 'left row')} → ${plural(rowsOut, 'row')}</span></h2>
    <div class="shares">${shares.map(({ colour, rows }) => html`<i style="flex: ${(1000 * rows) / leftRows} 0 0; background: ${colour}"></i>`)}</div>
    ${legend(shares.map(({ colour, label, rows }) => [colour, `${formatCount(rows)} ${label} (${formatShare(rows, leftRows)})`]))}
    ${nearMissNotes(join).map((note) => html`<p class="hint">${note}</p>`)}
    <div class="columns">
      ${keys('unmatched', plural(unmatchedKeys, 'unmatched key'))}
      ${keys('duplicated', plural(duplicateKeys, 'duplicate key'))}
      ${keys('hot', 'Hottest keys')}
    </div>
  </section>`;
}
