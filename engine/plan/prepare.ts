import type { Session } from '../duckdb/session.ts';
import { sum } from '../units.ts';
import { widthOf } from './algebra/expression.ts';
import type { Readable } from './algebra/relation.ts';
import { type Adapted, adaptToInference } from './inferred/index.ts';
import type { Query } from './query.ts';
import { type Checked, parseChecked } from './syntax/check.ts';
import { type Constants, readsClock, withConstants } from './syntax/constants.ts';
import { normalize } from './syntax/normalize.ts';
import { foldCase, nodesOf } from './syntax/tree.ts';

/** A query that has passed the checks, with its params and the clock filled in. */
export interface Prepared extends Adapted {
  readonly checked: Checked;
  readonly constants: Constants;
  readonly usesClock: boolean;
}

export async function prepare(query: Query, session: Session): Promise<Prepared> {
  const checked = await parseChecked(query.sql, Object.keys(query.relations), query.params, session);
  const sources = sourcesOf(query);
  const columnNames = new Set(sources.flatMap(({ columns }) => columns.map(({ name }) => foldCase(name))));
  const constants = { params: query.params, clock: query.settings.clock, columnNames };
  const tree = await withConstants(normalize(checked.tree, Object.keys(query.relations)), constants, session);
  const adapted = await adaptToInference(tree, sources, checked.pivotsOnData, session);
  return { ...adapted, checked, constants, usesClock: nodesOf(checked.tree).some(readsClock) };
}

function sourcesOf({ relations, sizes }: Query): Readable[] {
  return Object.entries(relations).map(([name, relation]) => {
    if (relation.kind === 'table') {
      const { columns, hasRareKeys, hasStatistics, estimatedRows, textBytes } = relation.table;
      return { name, columns, hasRareKeys, hasStatistics, rows: estimatedRows, bytes: textBytes };
    }
    const { stage } = relation;
    const width = sum(stage.columns, ({ type }) => widthOf(type));
    const rows = sizes[stage.id]?.rows ?? stage.estimatedBytes / Math.max(1, width);
    const columns = stage.columns.map((column, at) => ({ ...column, ...stage.inference?.[at] }));
    return { name, columns, rows, bytes: Math.max(rows * width, sizes[stage.id]?.bytes ?? 0), stage };
  });
}
