import type { Session } from '../../duckdb/session.ts';
import { formatBytes, MB } from '../../units.ts';
import type { Reader } from '../relation.ts';
import type { BadRow, Findings } from '../report.ts';
import type { Extent, Scan, ScanColumn } from '../scan.ts';
import { castsExactlySql, convert, isNested } from '../values/convert.ts';
import { type Evidence, hasNotations, observe, type Source } from '../values/evidence.ts';
import { NULL_MARKER } from '../values/notation.ts';
import { plainReader } from '../values/plain.ts';
import { aOrAn, show, textOf, type Value } from '../values/value.ts';
import { MAX_RECORD_BYTES } from './byte-stream.ts';
import { isUndecodable, textOfLines, undecodableFault } from './decode.ts';
import type { Split } from './split.ts';
import type { Spool } from './spool.ts';
import type { Fault, TextRecord } from './text-format.ts';

type Cell = string | null | undefined;

/** Dates and amounts repeat, so a column remembers this many conversions. */
const MAX_REMEMBERED = 20_000;
const MAX_REJECT_CHARACTERS = MB;

/** Reads what `tidy` writes: an empty field, so that no line is blank, and then each column. */
function tidyReader(columns: readonly ScanColumn[], longestLine: number): Reader {
  const cells = columns.map((_, index) => `f${index}`);
  const types = ['lead', ...cells].map((name) => `${name}: 'VARCHAR'`).join(', ');
  const bytes = Math.max(4 * MB, 4 * 2 ** Math.ceil(Math.log2(longestLine + 1)));
  return {
    call: 'read_csv',
    options: `auto_detect = false, header = false, delim = ',', quote = '"', escape = '"', comment = '', new_line = '\\n',
      allow_quoted_nulls = false, compression = 'none', max_line_size = ${bytes}, buffer_size = ${bytes}, columns = {${types}}`,
    cells,
  };
}

/** Parses a split with our own tokenizer and writes its good rows as plain CSV, noting bad rows and evidence of types. */
export class Tidier {
  /** Told where each good row is, its line counted as a bad row's would be. */
  onRow?: (extent: Extent, line: number) => void;
  readonly #scan: Scan;
  readonly #findings: Findings;
  readonly #spool: Spool;
  readonly #session: Session;

  constructor(scan: Scan, findings: Findings, spool: Spool, session: Session) {
    this.#scan = scan;
    this.#findings = findings;
    this.#spool = spool;
    this.#session = session;
  }

  /** More rows are bad than may be set aside, so there is no point in parsing on. */
  get hasFailed(): boolean {
    const { badRows } = this.#findings;
    return badRows.length > (this.#scan.settings.maxBadRows ?? 0) || badRows.at(-1)?.fatal === true;
  }

  async tidy(split: Split): Promise<void> {
    const source = { ...split.layout.spelling, path: split.extent.path };
    const converters = this.#scan.columns.map((column) => this.#converter(column, source));
    const place = { lines: 0 };
    let [pending, parseAt] = ['', 0];
    for await (const block of split.blocks()) {
      // The rest of the range is still followed, for its boundary.
      if (this.hasFailed) continue;
      pending += textOfLines(block);
      if (pending.length < parseAt) continue;
      pending = await this.#write(split, pending, false, converters, place);
      parseAt = Math.min(2 * pending.length, MAX_RECORD_BYTES);
      if (pending.length > MAX_RECORD_BYTES) await this.#write(split, pending, true, converters, place);
      await this.#spool.compactIfShort();
    }
    if (!this.hasFailed) await this.#write(split, pending, true, converters, place);
  }

  /** Writes the records of the text, and returns what is left of it for the next call. */
  async #write(
    split: Split,
    text: string,
    isLast: boolean,
    converters: readonly ((value: Value) => Cell)[],
    place: { lines: number },
  ): Promise<string> {
    const { layout, extent } = split;
    const { columns } = this.#scan;
    const records = [...layout.records(text, isLast)];
    // The last row waits, since only the end of the file shows whether it is a footer.
    const last = records.findLastIndex((record) => record.cells);
    const footer = records[last] && layout.footer?.(records[last]);
    if (footer && !isLast) records.length = last;
    else if (footer && (await split.isAtEnd())) records[last] = { ...(records[last] as TextRecord), fault: footer };

    const positions = columns.map(({ key }) => layout.fields.findIndex((field) => field.key === key));
    const refused = await this.#refusedByDuckDB(records, positions, split);
    const hasBadBytes = isUndecodable(text);
    let [output, longest] = ['', 0];
    for (const record of records) {
      const line = split.linesSkipped + place.lines + 1;
      place.lines += record.lines;
      let fault: (Fault & Partial<BadRow>) | undefined = record.fault;
      if (hasBadBytes && isUndecodable(text.slice(record.start, record.end)))
        fault = undecodableFault(this.#scan.settings.table);
      if (record.end - record.start > MAX_RECORD_BYTES) fault = this.#tooLong();
      if (!fault && !record.cells) continue;
      let row = '';
      for (let index = 0; index < columns.length && (!fault || fault.column); index++) {
        const value = record.cells?.[positions[index] as number] ?? null;
        const cell = value === null ? null : converters[index]?.(value);
        if (cell === undefined || (cell !== null && refused[index]?.has(cell))) {
          const column = columns[index] as ScanColumn;
          if (column.rule.declared) fault ??= this.#misfit(column, textOf(value));
          else this.#findings.usable = false;
        }
        row += typeof cell !== 'string' ? ',' : cell.includes('"') ? `,"${cell.replaceAll('"', '""')}"` : `,"${cell}"`;
      }
      if (fault) {
        const raw = text.slice(record.start, Math.min(record.end, record.start + MAX_REJECT_CHARACTERS));
        const row = raw.replace(/\r?\n$/, '').replace(/\p{Cs}/gu, '');
        this.#findings.badRows.push({ path: extent.path, line, ...fault, row });
        if (this.hasFailed) return '';
      } else {
        output += `${row || '""'}\n`;
        longest = Math.max(longest, row.length);
        this.#findings.rows++;
        this.onRow?.(extent, line);
      }
    }
    this.#spool.begin(tidyReader(columns, longest), extent.constants ?? []);
    this.#spool.write(output);
    return text.slice(records.at(-1)?.end ?? 0);
  }

  #converter({ key, rule }: ScanColumn, source: Source): (value: Value) => Cell {
    if (!hasNotations(rule, source)) return (value) => convert(rule, value, source);
    const evidence = this.#evidence(key);
    const readPlain = plainReader(rule, source);
    const remembered = new Map<Value, Cell>();
    return (value) => {
      let cell = typeof value === 'string' ? (readPlain(value) ?? remembered.get(value)) : undefined;
      if (cell !== undefined) return cell;
      observe(evidence, value, source, rule);
      cell = convert(rule, value, source);
      if (typeof value === 'string' && remembered.size < MAX_REMEMBERED) remembered.set(value, cell);
      return cell;
    };
  }

  #evidence(key: string): Evidence {
    const entry = this.#findings.evidence.find(([known]) => known === key) ?? [key, {}];
    if (!this.#findings.evidence.includes(entry)) this.#findings.evidence.push(entry);
    return entry[1];
  }

  /** For each column of a declared type that only DuckDB can read, the cells that it cannot. */
  async #refusedByDuckDB(
    records: TextRecord[],
    positions: number[],
    split: Split,
  ): Promise<(Set<string> | undefined)[]> {
    const { spelling } = split.layout;
    const refused: (Set<string> | undefined)[] = [];
    for (const [index, { rule }] of this.#scan.columns.entries()) {
      if (!rule.declared || !isNested(rule)) continue;
      const cells = records.flatMap(
        ({ cells }) => convert(rule, cells?.[positions[index] as number] ?? null, spelling) ?? [],
      );
      const rows = await this.#session.all<{ cell: string }>(
        `FROM unnest($1::JSON::VARCHAR[]) t(cell) WHERE NOT ${castsExactlySql(rule, 'cell', spelling)}`,
        [JSON.stringify([...new Set(cells)])],
      );
      refused[index] = new Set(rows.map(({ cell }) => cell));
    }
    return refused;
  }

  #misfit({ name, rule }: ScanColumn, value: string): Fault & Partial<BadRow> {
    const { table, nulls = [''] } = this.#scan.settings;
    const hint = NULL_MARKER.test(value.trim())
      ? `If it means "no value", set tables.${table}.nulls: [${[...nulls, value].map(show).join(', ')}].`
      : rule.kind === 'date' || rule.kind === 'timestamp'
        ? `Set tables.${table}.${rule.kind}Format to its spelling, or change tables.${table}.types.`
        : /\p{Sc}|%/u.test(value)
          ? `To drop the symbol, declare it VARCHAR and convert it in the SQL: regexp_replace(${name}, '[^0-9.-]', '', 'g')::${rule.type}.`
          : `Nothing is rounded or dropped to make it fit: change tables.${table}.types${/\d,\d/.test(value) ? ' or decimalSeparator' : ''}.`;
    return { column: name, value, reason: `${show(value)} is not ${aOrAn(rule.type)}`, hint };
  }

  #tooLong(): Fault {
    const reason = `the record is longer than the limit of ${formatBytes(MAX_RECORD_BYTES)}, or a quote in it is never closed`;
    return {
      reason,
      hint: `If quotes are ordinary characters, set tables.${this.#scan.settings.table}.quote: "".`,
      fatal: true,
    };
  }
}
