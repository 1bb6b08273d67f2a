const fc = require('fast-check');
const { parseJson } = require('../../lib/result');
const { convertToolOutput } = require('../support/results');

const createRows = (length) =>
  Array.from({ length }, (_, id) => ({ id, name: `Röw ${id}`, tags: ['a'] }));

function truncateJson(json, maxResultBytes = 100_000) {
  const text = typeof json === 'string' ? json : JSON.stringify(json);
  const result = convertToolOutput(parseJson(text), { name: 'list', maxResultBytes });
  const [body, note] = result.content.map((block) => block.text);
  return { result, body, note, value: JSON.parse(body) };
}

describe('JSON over maxResultBytes', () => {
  it('keeps a prefix of 20,000 rows, and reports the omitted count', () => {
    const { result, body, note, value } = truncateJson(createRows(20_000));
    expect(value).toEqual(createRows(value.length));
    expect(note).toContain(`the last ${20_000 - value.length} of 20000 items.`);
    expect(Buffer.byteLength(body + note)).toBeLessThanOrEqual(100_000);
    expect(Buffer.byteLength(body)).toBeGreaterThan(99_000);
    expect(result).not.toHaveProperty('structuredContent');
  });

  it('keeps totals and short arrays, and removes the cursor that would skip items', () => {
    const createPage = (edges, next) => ({
      data: { edges, next },
      errors: createRows(3),
      total: 9000,
    });
    const { value, note } = truncateJson(createPage(createRows(9000), 'abc'));
    expect(value).toEqual(createPage(createRows(value.data.edges.length)));
    expect(note).toContain('of 9000 items in "data.edges". Ask for less');
  });

  it('divides the byte budget evenly between long arrays', () => {
    const { value, note } = truncateJson({ users: createRows(9000), posts: createRows(30_000) });
    expect(Math.abs(value.users.length - value.posts.length)).toBeLessThan(3);
    expect(note).toMatch(/30000 items in "posts"; the last \d+ of 9000 items in "users"/);
  });

  it.each([
    ['[0]', (items) => [items, 9000], (value) => value[0]],
    ['[1]', (items) => [{ page: 1 }, items], (value) => value[1]],
    ['sets[0].items', (items) => ({ sets: [{ items, n: 1 }] }), (value) => value.sets[0].items],
  ])('truncates an array nested in a short array, at %s', (path, wrap, unwrap) => {
    const { value, note } = truncateJson(wrap(createRows(9000)));
    expect(value).toEqual(wrap(createRows(unwrap(value).length)));
    expect(note).toContain(`in "${path}"`);
  });

  it('truncates inside the first item when that item alone exceeds the limit', () => {
    const { value, note } = truncateJson(Array(20).fill({ items: createRows(100) }), 2000);
    expect(value).toEqual([{ items: createRows(value[0].items.length) }]);
    expect(note).toContain('the last 19 of 20 items');
    expect(note).toContain('of 100 items in "[0].items"');
  });

  it("bounds the note's length for any number of truncated arrays", () => {
    const { note } = truncateJson(
      Object.fromEntries(createRows(200).map(({ name }) => [name, createRows(100)])),
    );
    expect(note).toMatch(/\d+ items in 195 more of its arrays/);
    expect(note.length).toBeLessThan(600);
  });

  it('keeps the digits of every number', () => {
    const item = '{"id":9007199254740993,"price":1.10,"far":1e400}';
    const { body } = truncateJson(
      `{"rows":[${Array(5000).fill(item).join()}],"total":18446744073709551615}`,
    );
    expect(body.replaceAll(`${item},`, '')).toBe(`{"rows":[${item}],"total":18446744073709551615}`);
  });

  it('removes only whitespace when that is sufficient', () => {
    const { result, note } = truncateJson(JSON.stringify(createRows(100), null, 8), 5000);
    expect(result.structuredContent).toEqual(createRows(100));
    expect(note).toBeUndefined();
  });

  it.each([
    ['a string', JSON.stringify('x'.repeat(2000))],
    ['an object with no array', JSON.stringify({ text: 'x'.repeat(2000) })],
    [
      'an object whose arrays are not the cause',
      JSON.stringify({ t: 'x'.repeat(2000), r: createRows(9) }),
    ],
    ['an array of which no item fits', JSON.stringify(['x'.repeat(2000), 'y'])],
    ['100,000 nested arrays', '['.repeat(100_000) + ']'.repeat(100_000)],
    ['100,000 nested objects', `${'{"a":'.repeat(100_000)}[1]${'}'.repeat(100_000)}`],
  ])('fails for %s', (_, text) => {
    expect(() => truncateJson(text, 1000)).toThrow(/over the limit of 1000\. Ask for less/);
  });

  it('removes only array suffixes, and reports every omitted item', async () => {
    const { json } = fc.letrec((tie) => ({
      json: fc.oneof({ maxDepth: 3 }, fc.jsonValue({ maxDepth: 0 }), tie('list'), tie('record')),
      list: fc.array(fc.oneof(fc.string({ unit: 'binary' }), tie('json')), { maxLength: 12 }),
      record: fc.dictionary(fc.stringMatching(/^[a-c\\[\]{},]{0,4}$/), tie('json'), { maxKeys: 4 }),
    }));
    const countMissing = (truncated, original) => {
      if (typeof original !== 'object' || original === null)
        return truncated === original ? 0 : NaN;
      const missing = Object.keys(original).length - Object.keys(truncated).length;
      const inner = Object.keys(truncated).map((key) =>
        countMissing(truncated[key], original[key]),
      );
      return inner.reduce(
        (a, b) => a + b,
        Array.isArray(original) || missing === 0 ? missing : NaN,
      );
    };
    let truncatedCount = 0;
    const percentage = fc.integer({ min: 10, max: 99 });
    const property = fc.property(json, json, percentage, fc.nat(2), (a, b, percent, indent) => {
      const text = JSON.stringify(indent === 1 ? [a, b] : { a, b }, null, indent);
      const limit = Math.floor((Buffer.byteLength(text) * percent) / 100);
      let output;
      try {
        output = truncateJson(text, limit);
      } catch (error) {
        return error.name === 'ToolError';
      }
      const counts = [...(output.note ?? '').matchAll(/last (\d+) of|; (\d+) items in/g)];
      const reportedCount = counts.reduce((sum, [, named, rest]) => sum + Number(named ?? rest), 0);
      if (reportedCount > 0) truncatedCount++;
      const isCounted = countMissing(output.value, JSON.parse(text)) === reportedCount;
      return isCounted && Buffer.byteLength(output.body) <= limit;
    });
    await fc.assert(property, { seed: 3, numRuns: 600 });
    expect(truncatedCount).toBeGreaterThan(200);
  });
});
