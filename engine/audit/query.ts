import type { ExampleKind, JoinReceipt, NearMiss } from '../model/receipt.ts';
import type { AuditedJoin } from '../plan/index.ts';

const EXAMPLES = 5;
const LONGEST_EXAMPLE = 200;

const NORMALISERS: Record<NearMiss, (key: string) => string> = {
  trimmed: (key) => `trim(${key}, ' ' || chr(9) || chr(13) || chr(160))`,
  ignoringCase: (key) => `lower(${key})`,
  ignoringLeadingZeros: (key) => `ltrim(${key}, '0')`,
};

/** One row of an audit query: a count, or an example key with its rows. */
export interface Finding {
  readonly name: Exclude<keyof JoinReceipt, 'examples' | 'nearMisses'> | NearMiss | `${ExampleKind} key`;
  readonly key: readonly string[] | null;
  readonly amount: bigint;
}

interface KeySql {
  readonly keys: readonly (AuditedJoin['keys'][number] & { readonly name: string })[];
  readonly names: string;
  /** The condition that a key can match nothing. */
  readonly isNull: string;
}

/** The columns of a join's key, as its queries call them. */
export function keySql(join: AuditedJoin): KeySql {
  const keys = join.keys.map((key, position) => ({ ...key, name: `k${position}` }));
  const isNull = keys.flatMap(({ name, nullsMatch }) => (nullsMatch ? [] : `${name} IS NULL`)).join(' OR ') || 'false';
  return { keys, names: keys.map(({ name }) => name).join(', '), isNull };
}

/** A SELECT of findings about a join. Each side is counted by key first, so a hot key costs no more than another. */
export function auditQuery(join: AuditedJoin): string {
  const { keys, names, isNull } = keySql(join);
  const countByKey = (rows: string): string => `SELECT ${names}, count(*) AS n FROM (${rows}) GROUP BY ${names}`;
  const sameKey = (normalise?: (key: string) => string): string =>
    keys
      .map(({ name, type, nullsMatch }) => {
        const side = (key: string): string => (normalise && type === 'VARCHAR' ? normalise(key) : key);
        return `${side(`l.${name}`)} ${nullsMatch ? 'IS NOT DISTINCT FROM' : '='} ${side(`r.${name}`)}`;
      })
      .join(' AND ');

  const tables = {
    left_keys: countByKey(join.leftKeys),
    right_keys: `FROM (${countByKey(join.rightKeys)}) WHERE NOT (${isNull})`,
    paired_keys: `SELECT l.*, r.n AS matches FROM __left_keys l LEFT JOIN __right_keys r ON ${sameKey()}`,
    absent_keys: `FROM __paired_keys WHERE matches IS NULL AND NOT (${isNull})`,
    unmatched_keys: join.unmatchedKeys ? countByKey(join.unmatchedKeys) : 'FROM __paired_keys WHERE matches IS NULL',
  };
  const count = (name: Finding['name'], amount: string, from: string): string =>
    `SELECT '${name}' AS name, NULL::VARCHAR[] AS key, coalesce(${amount}, 0)::HUGEINT AS amount FROM ${from}`;
  const text = keys.map(({ name }) => `left(coalesce(${name}::VARCHAR, 'NULL'), ${LONGEST_EXAMPLE})`).join(', ');
  const examples = (kind: ExampleKind, amount: string, from: string): string =>
    `SELECT '${kind} key', [${text}], amount::HUGEINT
     FROM (SELECT ${names}, ${amount} AS amount FROM ${from} ORDER BY amount DESC, ${names} LIMIT ${EXAMPLES})`;

  const unmatched = `__unmatched_keys WHERE NOT (${isNull})`;
  const duplicated = '__right_keys WHERE n > 1';
  const leftDuplicated = `__paired_keys WHERE n > 1 AND NOT (${isNull})`;
  const nearMisses = keys.some(({ type }) => type === 'VARCHAR') ? Object.entries(NORMALISERS) : [];
  const findings = [
    count('leftRows', 'sum(n)', '__paired_keys'),
    count('nullKeys', 'sum(n)', `__paired_keys WHERE ${isNull}`),
    count('unmatched', 'sum(n)', '__unmatched_keys'),
    count('unmatchedKeys', 'count(*)', unmatched),
    count('duplicateKeys', 'count(*)', duplicated),
    count('leftDuplicateKeys', 'count(*)', leftDuplicated),
    count('rowsOut', 'count(*)', `(${join.rows})`),
    examples('unmatched', 'n', unmatched),
    examples('duplicated', 'n', duplicated),
    examples('leftDuplicated', 'n', leftDuplicated),
    examples('hot', 'n::HUGEINT * matches', '__paired_keys WHERE n > 1 AND matches > 0 OR matches > 1'),
    ...nearMisses.map(([name, normalise]) =>
      count(name as NearMiss, 'count(*)', `__absent_keys l SEMI JOIN __right_keys r ON ${sameKey(normalise)}`),
    ),
  ];
  const commons = Object.entries(tables).map(([name, query]) => `__${name} AS (${query})`);
  return `WITH ${commons.join(',\n')}\n${findings.join('\nUNION ALL ')}`;
}

export function joinReceipt(findings: readonly Finding[]): JoinReceipt {
  const named = (name: Finding['name']): Finding[] => findings.filter((finding) => finding.name === name);
  const count = (name: Finding['name']): number => Number(named(name)[0]?.amount);
  const examples = (kind: ExampleKind): JoinReceipt['examples'][ExampleKind] =>
    named(`${kind} key`)
      .map(({ key, amount }) => ({ key: key ?? [], rows: Number(amount) }))
      .sort((a, b) => b.rows - a.rows || (String(a.key) < String(b.key) ? -1 : 1));
  return {
    leftRows: count('leftRows'),
    nullKeys: count('nullKeys'),
    unmatched: count('unmatched'),
    duplicateKeys: count('duplicateKeys'),
    rowsOut: count('rowsOut'),
    leftDuplicateKeys: count('leftDuplicateKeys'),
    unmatchedKeys: count('unmatchedKeys'),
    ...(named('trimmed').length > 0 && {
      nearMisses: {
        trimmed: count('trimmed'),
        ignoringCase: count('ignoringCase'),
        ignoringLeadingZeros: count('ignoringLeadingZeros'),
      },
    }),
    examples: {
      unmatched: examples('unmatched'),
      duplicated: examples('duplicated'),
      leftDuplicated: examples('leftDuplicated'),
      hot: examples('hot'),
    },
  };
}
