import { isAboutTheMachine } from '../../duckdb/errors.ts';
import type { Scan } from '../../model/scan.ts';
import type { ScanReport } from '../../model/scan-report.ts';
import { KB, MB, sum } from '../../units.ts';
import type { Loaded, ReadContext } from '../format.ts';
import { partsSql } from '../local-files.ts';
import { reportOf } from '../reports.ts';
import { castSql } from '../values/convert.ts';
import type { Spelling } from '../values/notation.ts';
import { checkedValues, MAX_READERS } from './direct.ts';
import { Normalizer, type Normalizing } from './normalize.ts';
import { isClean, lastLineOf, mayBeFooter } from './prescan.ts';
import { type Split, splitsOf } from './split.ts';
import { Spool } from './spool.ts';
import type { TextFormat } from './text-format.ts';

/** About how much text one bad row sends through our tokenizer. */
const STRETCH_BYTES = 2 * MB;
/** Less than this is tokenized sooner than DuckDB can be asked about it. */
const LEAST_CHECKED_BYTES = 128 * KB;

interface Stretch {
  readonly bytes: Buffer;
  readonly lines: number;
}

/**
 * Loads a scan that DuckDB cannot be trusted with as a whole. Each stretch of it is checked apart: one that passes stays
 * as it is, and only the others are normalized. With `onRow`, all are.
 */
export async function loadCarefully(
  format: TextFormat,
  scan: Scan,
  { store, session }: ReadContext,
  onRow?: Normalizing['onRow'],
): Promise<Loaded> {
  using spool = new Spool(session);
  const context = { scan, spool, session, onRow };
  const keeper = new Keeper(context);
  const reports: Partial<ScanReport>[] = [];
  let allowance = scan.settings.maxBadRows ?? 0;
  let spelling: Spelling = {};
  for await (const split of splitsOf(format, scan, store)) {
    const normalizer = new Normalizer(split, allowance, context);
    for await (const { bytes, lines } of stretchesOf(split, split.layout.direct?.(scan, 0)?.oddStarts)) {
      // The rest of the range is still followed, for its boundary.
      if (normalizer.hasFailed) continue;
      if (normalizer.isIdle && (await keeper.keep(bytes, split))) normalizer.passOver(lines, split.rows);
      else await normalizer.add(bytes);
      await spool.compactIfShort();
    }
    const report = await normalizer.finish();
    reports.push(report);
    spelling = split.layout.spelling;
    allowance -= report.badRows?.length ?? 0;
    if (normalizer.hasFailed) break;
  }
  const report = reportOf(reports);
  const asKept = checkedValues(scan, spelling).values;
  const values = scan.columns.map(({ rule }, index) => {
    const value = castSql(rule, `c${index}`, spelling);
    const isAlike = !keeper.hasKept || asKept[index] === castSql(rule, `c${index}`, spelling, 'TRY_CAST');
    return isAlike ? value : `CASE WHEN c${scan.columns.length} IS NULL THEN ${value} ELSE ${asKept[index]} END`;
  });
  return { ...spool.finish(), report, estimatedRows: report.rows, values };
}

/** A split's lines, cut between records unless one is very long. The split's counts are those of the latest stretch. */
async function* stretchesOf(split: Split, oddStarts?: readonly string[]): AsyncGenerator<Stretch> {
  let blocks: Buffer[] = [];
  let linesBefore = 0;
  const stretch = (): Stretch => ({ bytes: Buffer.concat(blocks), lines: split.linesGiven - linesBefore });
  for await (const block of split.blocks(oddStarts)) {
    blocks.push(Buffer.from(block));
    if (sum(blocks, ({ length }) => length) < STRETCH_BYTES * (split.quotes?.isOpen ? 4 : 1)) continue;
    yield stretch();
    blocks = [];
    linesBefore = split.linesGiven;
    split.restartCounts();
  }
  if (blocks.length > 0) yield stretch();
}

/** Puts stretches in the spool as they are, if they pass the checks that a whole split has to. */
class Keeper {
  readonly #context: Normalizing;
  #readers = 0;

  constructor(context: Normalizing) {
    this.#context = context;
  }

  get hasKept(): boolean {
    return this.#readers > 0;
  }

  async keep(bytes: Buffer, split: Split): Promise<boolean> {
    const { scan, spool, onRow } = this.#context;
    const isWorthIt = bytes.length >= LEAST_CHECKED_BYTES && this.#readers < MAX_READERS;
    if (!isWorthIt || onRow || split.quotes?.isOpen || scan.columns.some(({ rule }) => rule.careful)) return false;
    const direct = split.layout.direct?.(scan, 0);
    if (!direct || !isClean(bytes, split, direct) || mayBeFooter(lastLineOf(bytes), split)) return false;

    const reader = { ...direct, cells: direct.cells.with(-1, `'kept'`) };
    const isAnother = JSON.stringify(spool.parts.at(-1)?.reader) !== JSON.stringify(reader);
    const passes = (file: string): Promise<boolean> =>
      this.#passes(partsSql([{ file, reader: direct, constants: [] }]), split);
    if (!(await spool.addIf(bytes, { reader, constants: split.extent.constants ?? [] }, passes))) return false;
    if (isAnother) this.#readers++;
    return true;
  }

  /** Whether DuckDB finds as many rows as we do, can cast each, and finds each plain. */
  async #passes(cells: string, { layout, rows }: Split): Promise<boolean> {
    const { scan, session } = this.#context;
    const { values, check } = checkedValues(scan, layout.spelling);
    const typed = ['*', ...values.map((value, index) => `${value} AS v${index}`)];
    const counts = ['count(*) AS found', `count_if(${check}) AS plain`, ...values.map((_, at) => `count(v${at})`)];
    try {
      const [row] = await session.all(`SELECT ${counts.join(', ')} FROM (SELECT ${typed.join(', ')} FROM (${cells}))`);
      return Number(row?.found) === rows && Number(row?.plain) === rows;
    } catch (error) {
      if (isAboutTheMachine(error)) throw error;
      return false;
    }
  }
}
