import { identifier } from '../../duckdb/sql-text.ts';
import type { Column } from '../../model/column.ts';
import type { SinkContext } from '../sink.ts';
import { holdOfEveryRow, type PartSet } from './part-rows.ts';
import { cannotJoin, isSameKind, survives, widerTypes } from './types.ts';

/** A column that the output and a result give different types. */
interface Mismatch {
  readonly own: Column;
  readonly other: Column;
  readonly wider: readonly string[];
}

export function namesake(columns: readonly Column[], { name }: Column): Column | undefined {
  return columns.find((column) => column.name.toLowerCase() === name.toLowerCase());
}

/**
 * One list of columns for the parts that stay and those that arrive: the output's, and then the new ones. A type
 * changes only if an arriving value needs that, and no value on either side may change with it.
 */
export async function commonColumns(
  kept: PartSet,
  added: PartSet,
  path: string,
  context: SinkContext,
): Promise<Column[]> {
  const mismatches: Mismatch[] = [];
  for (const own of kept.columns) {
    const other = namesake(added.columns, own);
    if (!other || other.type === own.type) continue;
    mismatches.push({ own, other, wider: await widerTypes(own.type, other.type, context.session) });
  }
  const fitting = ({ own, other, wider }: Mismatch): string[] => [
    isNull(other),
    ...[own.type, ...wider].map((type) => fits(other, type)),
  ];
  const ofAdded = await holdOfEveryRow(mismatches.flatMap(fitting), added, context);

  // The older parts may be many, so they are read only for the columns that are still open.
  const isCast = ({ own, other }: Mismatch): boolean => ofAdded.has(fits(other, own.type));
  const open = mismatches.filter(
    (each) => !ofAdded.has(isNull(each.other)) && !(isSameKind(each.own.type, each.other.type) && isCast(each)),
  );
  const widening = ({ own, wider }: Mismatch): string[] => [isNull(own), ...wider.map((type) => fits(own, type))];
  const ofKept = await holdOfEveryRow(open.flatMap(widening), kept, context);

  const typeOf = (mismatch: Mismatch): string => {
    const { own, other, wider } = mismatch;
    const widened = wider.find((type) => ofKept.has(fits(own, type)) && ofAdded.has(fits(other, type)));
    if (widened) return widened;
    // The type of a column that has had no values was only a guess.
    if (ofKept.has(isNull(own))) return other.type;
    if ([own.type, other.type].includes('VARCHAR') && isCast(mismatch)) return own.type;
    throw cannotJoin(own, other, path);
  };
  const types = new Map(open.map((mismatch) => [mismatch.own, typeOf(mismatch)]));
  return [
    ...kept.columns.map((own) => ({ name: own.name, type: types.get(own) ?? own.type })),
    ...added.columns.filter((column) => !namesake(kept.columns, column)),
  ];
}

function isNull({ name }: Column): string {
  return `${identifier(name)} IS NULL`;
}

function fits({ name, type }: Column, other: string): string {
  return survives(identifier(name), type, other);
}
