import type { Session } from '../../duckdb/session.ts';
import type { Prepared } from '../prepare.ts';
import { Binder, type Context } from './binder.ts';

export function newContext({ sources, tree }: Prepared, session: Session): Context {
  return { binder: new Binder(session, sources, tree), ctes: new Map(), enclosing: [] };
}
