const fc = require('fast-check');
const { exceedsDepth, isExactNumber, isRecord, quoteInexactNumbers } = require('../lib/json');

const SETTINGS = { seed: 1, numRuns: 500 };

function getDepth(value) {
  if (typeof value !== 'object' || value === null) return 0;
  return 1 + Math.max(0, ...Object.values(value).map(getDepth));
}

test.each([
  [{}, true],
  [Object.create(null), true],
  [[], false],
  [null, false],
  ['text', false],
])('isRecord(%j) is %s', (value, expected) => {
  expect(isRecord(value)).toBe(expected);
});

describe('exceedsDepth', () => {
  test('agrees with the measured nesting depth', async () => {
    const property = fc.property(fc.jsonValue(), fc.nat(4), (value, maxDepth) => {
      expect(exceedsDepth(value, maxDepth)).toBe(getDepth(value) > maxDepth);
    });
    await fc.assert(property, SETTINGS);
  });

  test('does not overflow the stack on 100,000 levels', () => {
    expect(exceedsDepth(JSON.parse('['.repeat(100_000) + ']'.repeat(100_000)), 64)).toBe(true);
  });
});

describe('isExactNumber', () => {
  test.each([
    ['1.10', true],
    ['1E2', true],
    ['-0', true],
    ['9007199254740992', true],
    ['1e21', true],
    ['9007199254740993', false],
    ['1000000000000000000000', false],
    ['1.0000000000000001', false],
    ['1e400', false],
    ['1e-400', false],
  ])('for %s is %s', (literal, expected) => {
    expect(isExactNumber(literal)).toBe(expected);
  });

  test('is true for the decimal and exponential forms of any finite double', async () => {
    const finiteDouble = fc.double({ noNaN: true, noDefaultInfinity: true });
    const property = fc.property(finiteDouble, (number) =>
      [String(number), number.toExponential()].every(isExactNumber),
    );
    await fc.assert(property, SETTINGS);
  });
});

describe('quoteInexactNumbers', () => {
  test('quotes only the inexact numbers outside strings, and preserves whitespace', () => {
    expect(quoteInexactNumbers('[ 1.10,\n-1e400, "\\\\", "\\",1e400", 9007199254740993 ]')).toBe(
      '[ 1.10,\n"-1e400", "\\\\", "\\",1e400", "9007199254740993" ]',
    );
  });

  test('preserves any JSON around an inexact number', async () => {
    const literal = fc.bigInt({ min: 10n ** 21n, max: 10n ** 30n }).map(String);
    const property = fc.property(fc.json(), literal, (json, digits) => {
      expect(quoteInexactNumbers(json)).toBe(json);
      expect(quoteInexactNumbers(`[${json},${digits},${json}]`)).toBe(
        `[${json},"${digits}",${json}]`,
      );
    });
    await fc.assert(property, SETTINGS);
  });
});
