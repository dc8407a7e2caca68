import { known } from '../../errors.ts';
import { type Definition, type Expression, type Field, fieldsOf, unique } from './expression.ts';
import { orderJoins } from './join-order.ts';
import { pushDown } from './pushdown.ts';
import { type Common, fieldsIn, nodesBelow, type Rel } from './relation.ts';
import { narrowShared } from './shared-filters.ts';

/** A shared relation's pruned copy, and the fields that its uses want. */
type Copies = ReadonlyMap<Common, { readonly copy: Common; readonly wanted: Field[] }>;

/** Drops rows as early as possible, orders the joins, and drops columns as soon as nothing needs them. */
export function optimize(rel: Rel, wanted: readonly Field[]): Rel {
  return rewritten(narrowShared(rewritten(rel, wanted, pushDown)), wanted, orderJoins);
}

/** Applies a pass to a relation and to those that it shares, and prunes the result. */
function rewritten(rel: Rel, wanted: readonly Field[], pass: (rel: Rel) => Rel): Rel {
  const commons = unique([...nodesBelow(rel)].flatMap((node) => (node.kind === 'shared' ? [node.common] : [])));
  for (const common of commons) common.rel = pass(common.rel);
  const copies: Copies = new Map(commons.toReversed().map((common) => [common, { copy: { ...common }, wanted: [] }]));
  const result = prune(pass(rel), wanted, copies);
  // Last first, so that every use of a relation has said what it wants.
  for (const { copy, wanted } of copies.values()) copy.rel = prune(copy.rel, wanted, copies);
  return result;
}

function prune(rel: Rel, wanted: readonly Field[], copies: Copies): Rel {
  const isWanted = rel.fields.map((field) => wanted.includes(field));
  const keep = (list: readonly Field[]): Field[] => list.filter((_, index) => isWanted[index]);
  const fields = keep(rel.fields);
  const below = (child: Rel, used: readonly Expression[], more: readonly Field[] = []): Rel =>
    prune(child, [...fields, ...fieldsOf(...used), ...more], copies);
  const live = <T extends Definition>(definitions: readonly T[], always: readonly Field[] = []): T[] =>
    definitions.filter(({ field }) => fields.includes(field) || always.includes(field));
  const expressions = (definitions: readonly Definition[]): Expression[] => definitions.map((one) => one.expression);
  switch (rel.kind) {
    case 'table':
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
      return { ...rel, fields, input: below(rel.input, [], fieldsIn(rel.keys)) };
    case 'union': {
      const branches = rel.branches.map((branch) => ({
        rel: below(branch.rel, [], keep(branch.fields)),
        fields: keep(branch.fields),
      }));
      return { ...rel, fields, branches };
    }
    case 'shared': {
      const { copy, wanted } = known(copies.get(rel.common));
      wanted.push(...keep(rel.originals));
      return { ...rel, fields, common: copy, originals: keep(rel.originals) };
    }
    case 'opaque': {
      const inputs = rel.inputs.map((input) => ({ ...input, rel: below(input.rel, [], fieldsIn(input.columns)) }));
      return { ...rel, fields, inputs };
    }
  }
}
