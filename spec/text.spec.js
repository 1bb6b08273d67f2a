const fc = require('fast-check');
const {
  escapeControlCharacters,
  getFittingLength,
  quoteText,
  truncateText,
} = require('../lib/text');

const unicodeText = fc.string({ unit: 'binary', maxLength: 30 });
const SETTINGS = { seed: 1, numRuns: 500 };

describe('truncateText', () => {
  test.each([
    ['abc', 3, undefined, 'abc'],
    ['abcd', 3, undefined, 'abc…'],
    ['abcd', 0, undefined, '…'],
    ['a😀b', 2, undefined, 'a…'],
    ['a😀b', 3, undefined, 'a😀…'],
    ['abcd', 2, { suffix: '' }, 'ab'],
    ['order 12345', 8, { atWordBoundary: true }, 'order …'],
    ['1234567890', 4, { atWordBoundary: true }, '1234…'],
  ])('truncates %j to %i with %j as %j', (text, maxLength, options, expected) => {
    expect(truncateText(text, maxLength, options)).toBe(expected);
  });

  test('returns the longest well-formed prefix within maxLength', async () => {
    const property = fc.property(unicodeText, fc.nat(60), (text, maxLength) => {
      const prefix = truncateText(text, maxLength, { suffix: '' });
      const [nextCharacter] = text.slice(prefix.length);
      expect([text.startsWith(prefix), prefix.isWellFormed()]).toEqual([true, true]);
      expect(prefix.length).toBeLessThanOrEqual(maxLength);
      expect(prefix.length + (nextCharacter?.length ?? Infinity)).toBeGreaterThan(maxLength);
    });
    await fc.assert(property, SETTINGS);
  });
});

test('getFittingLength measures the longest well-formed prefix within maxBytes', async () => {
  const property = fc.property(unicodeText, fc.nat(120), (text, maxBytes) => {
    let expectedPrefix = '';
    for (const character of text) {
      if (Buffer.byteLength(expectedPrefix + character) > maxBytes) break;
      expectedPrefix += character;
    }
    expect(getFittingLength(text, maxBytes)).toBe(expectedPrefix.length);
  });
  await fc.assert(property, SETTINGS);
});

test.each([
  ['a "b"\n', undefined, '"a \\"b\\"\\n"'],
  ['x'.repeat(81), undefined, `"${'x'.repeat(80)}…"`],
  ['abcd', 2, '"ab…"'],
])('quoteText truncates and escapes its text (%#)', (text, maxLength, expected) => {
  expect(quoteText(text, maxLength)).toBe(expected);
});

describe('escapeControlCharacters', () => {
  test('escapes exactly the controls, the separators and the format characters other than joiners', () => {
    const codeUnits = Array.from({ length: 0x10000 }, (_, codeUnit) => codeUnit);
    const isEscaped = (codeUnit) =>
      escapeControlCharacters(String.fromCharCode(codeUnit)).length > 1;
    const isFormat = (unit) => /\p{Cf}/u.test(String.fromCharCode(unit));
    expect(codeUnits.filter((unit) => isFormat(unit) && !isEscaped(unit))).toEqual([
      0x200c, 0x200d,
    ]);
    expect(escapeControlCharacters('\u{e0041}')).toBe('\\udb40\\udc41');
    expect(codeUnits.filter((unit) => !isFormat(unit) && isEscaped(unit))).toEqual([
      ...codeUnits.slice(0, 0x20),
      ...codeUnits.slice(0x7f, 0xa0),
      0x2028,
      0x2029,
    ]);
  });

  test('escapes every occurrence, and preserves other text', () => {
    expect(escapeControlCharacters('é\r\n😀\n\u001b')).toBe('é\\u000d\\n😀\\n\\u001b');
  });
});
