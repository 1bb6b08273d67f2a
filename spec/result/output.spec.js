const fc = require('fast-check');
const { parseJson } = require('../../lib/result');

/** Returns the exact value of `literal` multiplied by 10^1000. */
function toScaledInteger(literal) {
  const [mantissa, exponent = 0] = literal.toLowerCase().split('e');
  const [whole, fraction = ''] = mantissa.split('.');
  return BigInt(whole + fraction) * 10n ** BigInt(1000 + Number(exponent) - fraction.length);
}

describe('parseJson', () => {
  it.each([
    '9007199254740993',
    '-9007199254740993',
    '1000000000000000000000',
    '0.1234567890123456789',
    '1.0000000000000001',
    '9007199254740993.0',
    '1e400',
    '-1E+400',
    '1e-400',
    '4e-324',
  ])('keeps %s as a string of its digits', (literal) => {
    expect(parseJson(literal)).toMatchObject({ value: literal, exact: false });
    const text = `{ "a":\n\t[1, ${literal} ]}`;
    expect(parseJson(text)).toEqual({
      type: 'json',
      text,
      value: { a: [1, literal] },
      exact: false,
    });
  });

  it.each([
    '9007199254740991',
    '0.30000000000000004',
    '1.50000000000000000000',
    '0.00000000000000000001',
    '1e300',
    '0e999',
    '-0',
    '"id:9007199254740993, [1e400"',
    '"\\",9007199254740993"',
    '{"9007199254740993":"\\\\"}',
  ])('parses %s as JSON.parse does', (json) => {
    expect(parseJson(`[${json}]`)).toMatchObject({ value: [JSON.parse(json)], exact: true });
  });

  it('never returns a number that differs from its literal', async () => {
    const literal = fc.stringMatching(
      /^-?(0|[1-9]\d{0,24})(\.\d{1,24})?([eE][+-]?[0-4]?\d{1,2})?$/,
      {
        size: 'medium',
      },
    );
    const property = fc.property(literal, fc.string(), (number, noise) => {
      const key = `${noise}\\",${number}`;
      const { value, exact } = parseJson(`{${JSON.stringify(key)}: ${number}}`);
      if (!exact) return value[key] === number;
      return toScaledInteger(JSON.stringify(value[key])) === toScaledInteger(number);
    });
    await fc.assert(property, { seed: 1, numRuns: 2000 });
  });

  it('reports any output of JSON.stringify as exact', async () => {
    const property = fc.property(fc.oneof(fc.jsonValue(), fc.array(fc.double())), (value) => {
      return parseJson(JSON.stringify(value)).exact;
    });
    await fc.assert(property, { seed: 2, numRuns: 1000 });
  });
});
