const { limitOutput, parseJson, toToolResult } = require('../../lib/result');

const data = Array.from({ length: 1000 }, (_, id) => ({ id }));

function getSliceText(output, offset) {
  const page = { offset, acceptsFields: true };
  const limits = { maxTextBytes: 4000, maxBinaryBytes: 1, canTruncate: true, page };
  const { content } = toToolResult(limitOutput(output, limits), { name: 'read' });
  return content.map(({ text }) => text).join('');
}

test('a "next" link relation and a cursor header are in the last slice only', () => {
  const body = JSON.stringify({ data, links: [{ rel: 'next', href: '/page-2' }] });
  const output = { ...parseJson(body), notes: ['X-Next-Cursor: cursor-2'] };
  expect(getSliceText(output, 0)).not.toMatch(/page-2|cursor-2/);
  expect(getSliceText(output, 990)).toMatch(/page-2.*cursor-2/);
});

test('the file name counts toward the limit of a slice', () => {
  const output = { ...parseJson(JSON.stringify(data)), filename: 'a'.repeat(1000) };
  expect(getSliceText(output, 0).length).toBeLessThanOrEqual(4000);
});
