import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { fanjoin } from '../support/command.ts';
import { folderWith } from '../support/files.ts';
import { findProgram, hasProgram } from '../support/needs.ts';
import { linesOf, range } from '../support/rows.ts';

describe.runIf(hasProgram('chromium', 'apt-get install chromium'))('--report x.html in Chromium', () => {
  let browser;
  beforeAll(async () => {
    const args = ['--disable-quic', '--disable-background-networking', '--disable-component-update', '--disable-sync'];
    browser = await chromium.launch({ executablePath: findProgram('chromium'), args });
  });
  afterAll(() => browser?.close());

  async function pageOf(files, sql, flags) {
    const cwd = folderWith(files);
    const tables = Object.keys(files).flatMap((name) => ['--table', `${name.replace('.csv', '')}=${name}`]);
    const { status } = await fanjoin(['run', '--sql', sql, ...tables, ...flags, '--report', 'page.html'], { cwd });
    const page = await browser.newPage({ viewport: { width: 1200, height: 800 }, offline: true });
    const requests = [];
    page.on('request', (request) => requests.push(request.url()));
    await page.setContent(readFileSync(join(cwd, 'page.html'), 'utf8'));
    expect(requests).toEqual([]);
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBeLessThanOrEqual(1200);
    return { page, status };
  }

  const JOIN = 'SELECT * FROM sales LEFT JOIN users USING (user)';
  const MARKUP = '<img src=x onerror=alert(1)></code>';
  const FILES = { 'sales.csv': `id,user\n1,ann\n2,ann\n3,ann\n4,${MARKUP}\n`, 'users.csv': 'user,city\nann,Oslo\n' };

  test('three tasks: the graph, the timeline and the partitions', async () => {
    const { page } = await pageOf(FILES, JOIN, ['--strategy', 'shuffle']);
    expect(await page.locator('#graph .node').allInnerTexts()).toEqual(
      expect.arrayContaining([expect.stringMatching(/join[\s\S]*5 → 4 rows\s+1 reducer/)]),
    );
    expect(await page.locator('#graph .edge').count()).toBe(2);
    expect(await page.locator('#timeline rect').count()).toBe(3);
    expect(await page.locator('.partitions').count()).toBe(2);
  });

  const joins = range(
    15,
    (n) =>
      `LEFT JOIN (SELECT user, count(*) AS n FROM sales WHERE hash(user) <> ${n} GROUP BY 1) AS s${n} USING (user)`,
  );

  test.each([
    [3, JOIN],
    [30, `SELECT * FROM users ${joins.join(' ')}`],
  ])('the SQL is shown, and a graph of %i stages or more fits a wide page and a narrow one', async (least, sql) => {
    const { page } = await pageOf(FILES, sql, ['--strategy', 'shuffle']);
    expect(await page.locator('.sql').innerText()).toBe(sql);
    expect(await page.locator('#graph .node').count()).toBeGreaterThanOrEqual(least);
    for (const width of [1200, 600]) {
      await page.setViewportSize({ width, height: 800 });
      const boxes = await page
        .locator('#graph :is(.node, .edge, circle)')
        .evaluateAll((parts) => parts.map((part) => part.getBoundingClientRect().toJSON()));
      expect(boxes.filter(({ left, right }) => left < 0 || right > width)).toEqual([]);
      expect((await page.locator('#graph .node').first().boundingBox()).width).toBeGreaterThan(width / 3);
    }
  });

  test("an audit's many stages are one line of the graph", async () => {
    const { page } = await pageOf(FILES, JOIN, ['--strategy', 'shuffle', '--audit']);
    const lines = await page.locator('#graph .node').allInnerTexts();
    expect(lines.filter((line) => line.includes('audit'))).toEqual([expect.stringMatching(/^4–\d+\. .*\d+ stages/s)]);
  });

  test('3,000 tasks are all drawn, in a chart that still fits the screen', async () => {
    const files = { 't.csv': linesOf('number', 2999, (row) => 100_000 + row) };
    const { page } = await pageOf(files, 'SELECT number FROM t WHERE number % 100 = 0', ['--split-size', '7B']);
    expect(await page.locator('#timeline rect').count()).toBe(3000);
    expect((await page.locator('#timeline').boundingBox()).height).toBeLessThan(400);
  });

  test("a join's shares are to scale, and keys and names stay text", async () => {
    const { page } = await pageOf(FILES, 'SELECT * FROM sales LEFT JOIN users AS "<b>u</b>" USING (user)', ['--audit']);
    const [matched, unmatched] = await page
      .locator('.shares i')
      .evaluateAll((parts) => parts.map((part) => part.offsetWidth));
    expect(matched / unmatched).toBeCloseTo(3, 1);
    expect(await page.locator('.join').innerText()).toMatch(
      /Join with <b>u<\/b>[\s\S]*<img src=x onerror=alert\(1\)><\/code>/,
    );
    expect(await page.locator('img, script').count()).toBe(0);
  });

  test('a failed run shows why, as text', async () => {
    const { page, status } = await pageOf({ 't.csv': `a\n${MARKUP}\n` }, 'SELECT a::INT FROM t', []);
    expect(status).toBe(2);
    expect(await page.locator('h1').innerText()).toBe('Run failed');
    expect(await page.locator('pre').innerText()).toContain(MARKUP);
  });
});
