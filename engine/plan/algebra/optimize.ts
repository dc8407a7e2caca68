import { type Definition, type Expression, type Field, fieldsOf, unique } from './expression.ts';
import { pushDown } from './pushdown.ts';
import { type Bound, type Common, nodesBelow, type Rel } from './relation.ts';

/** Drops rows as early as possible, and columns as soon as nothing needs them. */
export function optimize({ rel, columns }: Bound): Bound {
  const commons = unique([...nodesBelow(rel)].flatMap((node) => (node.kind === 'shared' ? [node.common] : [])));
  for (const common of commons) common.rel = pushDown(common.rel);
  const wantedOf = new Map(commons.map((common) => [common, [] as Field[]]));
  const result = prune(
    pushDown(rel),
    columns.map(({ field }) => field),
    wantedOf,
  );
  // Last first, so that every use of a relation has said what it wants.
  for (const common of commons.toReversed()) common.rel = prune(common.rel, wantedOf.get(common) ?? [], wantedOf);
  return { rel: result, columns };
}

function prune(rel: Rel, wanted: readonly Field[], wantedOf: ReadonlyMap<Common, Field[]>): Rel {
  const isWanted = rel.fields.map((field) => wanted.includes(field));
  const keep = (list: readonly Field[]): Field[] => list.filter((_, index) => isWanted[index]);
  const fields = keep(rel.fields);
  const below = (child: Rel, used: readonly Expression[], more: readonly Field[] = []): Rel =>
    prune(child, [...fields, ...fieldsOf(...used), ...more], wantedOf);
  const live = <T extends Definition>(definitions: readonly T[], always: readonly Field[] = []): T[] =>
    definitions.filter(({ field }) => fields.includes(field) || always.includes(field));
  const expressions = (definitions: readonly Definition[]): Expression[] => definitions.map((one) => one.expression);
  switch (rel.kind) {
    case 'scan':
      return { ...rel, fields };
    case 'filter':
      return { ...rel, fields, input: below(rel.input, rel.conditions) };
    case 'extend':
    case 'window': {
      const definitions = live(rel.definitions, rel.kind === 'extend' ? rel.expanding : []);
      const input = below(rel.input, expressions(definitions));
      return definitions.length === 0 ? input : { ...rel, fields, definitions, input };
    }
    case 'join':
      return { ...rel, fields, left: below(rel.left, rel.conditions), right: below(rel.right, rel.conditions) };
    case 'aggregate': {
      const calls = live(rel.calls);
      return { ...rel, fields, calls, input: below(rel.input, expressions(calls), rel.keys) };
    }
    case 'sort':
      return {
        ...rel,
        fields,
        input: below(
          rel.input,
          [],
          rel.keys.map(({ field }) => field),
        ),
      };
    case 'union': {
      const branches = rel.branches.map((branch) => ({
        rel: below(branch.rel, [], keep(branch.fields)),
        fields: keep(branch.fields),
      }));
      return { ...rel, fields, branches };
    }
    case 'shared':
      wantedOf.get(rel.common)?.push(...keep(rel.originals));
      return { ...rel, fields, originals: keep(rel.originals) };
    case 'opaque': {
      const inputs = rel.inputs.map((input) => ({
        ...input,
        rel: below(
          input.rel,
          [],
          input.columns.map(({ field }) => field),
        ),
      }));
      return { ...rel, fields, inputs };
    }
  }
}
