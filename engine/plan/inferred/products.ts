import { parseType } from '../../formats/values/rule.ts';
import { names } from '../syntax/functions.ts';
import type { Expr } from '../syntax/nodes.ts';
import { call, cast, constant, type Node, nodesOf } from '../syntax/tree.ts';
import { argumentsOf, containerOf, functionOf, passedOnBy } from './flow.ts';
import type { Lineage, Origin } from './lineage.ts';

// DuckDB keeps a product of two 18-digit DECIMALs within 18 digits, and any product within 38. Nobody chose an inferred
// type, so nobody should have to cast it: such a product gets 38 digits, or is a DOUBLE if it may need more.

/** What is known of the numbers that an expression gives. */
interface Size {
  /** Before the point, of the values seen. */
  readonly digits: number;
  readonly scale: number;
  /** A product with it has 38 digits, or is no DECIMAL. */
  readonly isWide: boolean;
  /** It is a DECIMAL because a column was inferred as one. */
  readonly isInferred: boolean;
}

const UNKNOWN: Size = { digits: 0, scale: 0, isWide: false, isInferred: false };
const MAX_DIGITS = 38;
/** For values that are larger than those seen, and for sums. */
const SPARE_DIGITS = 6;
/** A constant and a scale that take no more than this leave room for any amount of money: `price * 1.08`. */
const FEW_DIGITS = 5;
const KEEPING_SIZE = names('+ - % abs round trunc ceil ceiling floor median quantile_cont quantile_disc');

/** The operands to change, each with how. */
export function widenedFactors(lineage: Lineage): Map<Node, (factor: Expr) => Expr> {
  const changes = new Map<Node, (factor: Expr) => Expr>();
  const sizes = new Map<Expr, Size>();

  const ofProduct = (factors: readonly Expr[]): Size => {
    const [a = UNKNOWN, b = UNKNOWN] = factors.map(sizeOf);
    const size = { ...greatest([a, b]), digits: a.digits + b.digits, scale: a.scale + b.scale };
    const factor = factors[a.isInferred ? 0 : 1];
    if (!size.isInferred || !factor) return size;
    if (size.digits + size.scale + SPARE_DIGITS > MAX_DIGITS) {
      changes.set(factor, (value) => cast(value, 'DOUBLE'));
      return { ...UNKNOWN, isWide: true };
    }
    const isScaled = factors.some((one) => one.class === 'CONSTANT' && sizeOf(one).digits + size.scale <= FEW_DIGITS);
    if (size.isWide || isScaled) return size;
    changes.set(factor, (value) => call('multiply', value, cast(constant('INTEGER', '1'), 'HUGEINT')));
    return { ...size, isWide: true };
  };

  const measure = (node: Expr): Size => {
    const origin = lineage.meanings.get(node)?.origin;
    if (origin) return ofColumn(origin);
    if (node.class === 'CONSTANT') return ofConstant(node.literal.text);
    const [name, values] = [functionOf(node), argumentsOf(node)];
    if (isProduct(node)) return ofProduct(values);
    if (name === 'sum') {
      const size = greatest(values.map(sizeOf));
      return { ...size, digits: size.digits + SPARE_DIGITS, isWide: true };
    }
    const parts = KEEPING_SIZE.has(name) ? values : [...passedOnBy(node, lineage), ...containerOf(node)];
    return greatest(parts.map(sizeOf));
  };

  const sizeOf = (node: Expr): Size => {
    const size = sizes.get(node) ?? measure(node);
    sizes.set(node, size);
    return size;
  };

  for (const node of nodesOf(lineage.tree)) if (isProduct(node)) sizeOf(node as Expr);
  return changes;
}

function isProduct(node: Node): boolean {
  return functionOf(node) === '*';
}

/** A struct or list is as large as its largest member. */
function ofColumn({ column }: Origin): Size {
  const scales = [...column.type.matchAll(/DECIMAL\(\d+,(\d+)\)/g)].map(([, scale]) => Number(scale));
  return {
    digits: column.digits ?? parseType(column.type).digits ?? 0,
    scale: Math.max(0, ...scales),
    isWide: /^(BIGINT|HUGEINT|DOUBLE|FLOAT|DECIMAL\(38,\d+\))$/.test(column.type),
    isInferred: Boolean(column.inferred || column.inferredFrom) && scales.length > 0,
  };
}

function ofConstant(text = ''): Size {
  const [, whole = '', fraction = ''] = /^-?(\d*)(?:\.(\d*))?$/.exec(text) ?? [];
  return { ...UNKNOWN, digits: whole.length, scale: fraction.length };
}

function greatest(sizes: readonly Size[]): Size {
  return sizes.reduce(
    (a, b) => ({
      digits: Math.max(a.digits, b.digits),
      scale: Math.max(a.scale, b.scale),
      isWide: a.isWide || b.isWide,
      isInferred: a.isInferred || b.isInferred,
    }),
    UNKNOWN,
  );
}
