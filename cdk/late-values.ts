import { LATE_NAME, lateName } from '../functions/deployment.ts';

/** How CDK writes a token inside a string. */
const TOKEN = /\$\{Token\[[^\]]+\]\}/g;

/**
 * Values that are known only at deployment, such as a new bucket's name. Jobs are checked and packaged with plain names
 * in their place, and the functions get the values as environment variables.
 */
export class LateValues {
  readonly #tokens: string[] = [];

  /** A copy of plain data with a name for each token. */
  hide<T>(data: T): T {
    const text = JSON.stringify(data).replace(TOKEN, (token) => {
      if (!this.#tokens.includes(token)) this.#tokens.push(token);
      return lateName(this.#tokens.indexOf(token));
    });
    return JSON.parse(text) as T;
  }

  restore(text: string): string {
    return text.replace(LATE_NAME, (name, position) => this.#tokens[Number(position)] ?? name);
  }

  get environment(): Record<string, string> {
    return Object.fromEntries(this.#tokens.map((token, position) => [lateName(position), token]));
  }
}
