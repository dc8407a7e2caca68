/**
 * The planner cannot prove that it is safe to spread some part of a query, which therefore runs in one task. The message
 * completes the sentence "It runs in one task because of …".
 */
export class Unsupported extends Error {}

export function oneTaskBecause(what: string): string {
  return `It runs in one task because of ${what}.`;
}

/** The result of `attempt`, or why it is unsupported. */
export async function orUnsupported<T>(attempt: () => Promise<T>): Promise<T | Unsupported> {
  try {
    return await attempt();
  } catch (error) {
    if (error instanceof Unsupported) return error;
    throw error;
  }
}
