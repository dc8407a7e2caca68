import { printableLines } from '../terminal.ts';

/** Text that is markup already. Only `html` makes it, so a user's text cannot pass for it. */
export class Markup {
  constructor(readonly text: string) {}
}

type Content = Markup | string | number | false | undefined | readonly Content[];

/** A template in which every value is escaped, in text and in quoted attributes alike, unless it is itself markup. */
export function html(strings: TemplateStringsArray, ...values: readonly Content[]): Markup {
  return new Markup(String.raw({ raw: strings }, ...values.map(render)));
}

function render(content: Content): string {
  if (content === undefined || content === false) return '';
  if (content instanceof Markup) return content.text;
  if (typeof content === 'number') return String(Number(content.toFixed(2)));
  if (typeof content !== 'string') return content.map(render).join('');
  return printableLines(content).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
