import { digest } from '../digest.ts';
import { openSession } from '../duckdb/session.ts';
import type { TableSpec } from '../model/job.ts';
import { type Pace, poll } from '../polling.ts';
import { createStore } from '../store/index.ts';
import { pinTable } from '../tables/index.ts';
import type { ChangeListener } from './change.ts';

const PACE: Pace = { intervalMs: 2000, restFactor: 3 };

/** Listens to a table in a catalog, and resolves once it is listening. A catalog sends no events, so it is asked. */
export async function listenToCatalog(name: string, spec: TableSpec, { signal, onGap }: ChangeListener): Promise<void> {
  const stateOf = async (): Promise<string> => {
    using session = await openSession();
    // A table that cannot be read counts as changed once, which starts a run that says why.
    return pinTable(name, spec, { store: createStore(), session }).then(
      ({ snapshot }) => snapshot.id ?? digest(snapshot),
      () => '',
    );
  };
  let known = await stateOf();
  const check = async (): Promise<void> => {
    const found = await stateOf();
    if (found !== known) onGap();
    known = found;
  };
  void poll(check, PACE, signal);
}
