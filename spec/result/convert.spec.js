const { Readable } = require('node:stream');
const output = require('../../lib/result');
const { Log } = require('../../lib/logger');
const { memoryLogger } = require('../support/logger');
const { convertResourceOutput, convertToolOutput } = require('../support/results');

const { toToolOutput, parseJson, rawResult } = output;

const createTextBlock = (value) => ({ type: 'text', text: value });
const settings = { name: 'tool', maxResultBytes: 200, log: new Log(memoryLogger()) };
const toResult = (value, overrides) =>
  convertToolOutput(toToolOutput(value), { ...settings, ...overrides });

describe("a handler's return value", () => {
  it.each([
    [undefined, 'Done.'],
    ['', 'Done. The result is empty.'],
    ['{"a":1}', '{"a":1}'],
  ])('is converted to text for %j', (value, expected) => {
    expect(toResult(value)).toEqual({ content: [createTextBlock(expected)] });
  });

  it.each([
    ['null', null, null],
    ['zero', 0, 0],
    ['false', false, false],
    ['a date', new Date(0), '1970-01-01T00:00:00.000Z'],
    ['an invalid date', [new Date(NaN)], ['Invalid Date']],
    ['big integers', [5n, 9007199254740993n], [5, '9007199254740993']],
    ['non-finite numbers', [NaN, -Infinity], ['NaN', '-Infinity']],
    ['a Map with string keys', new Map([['a', new Set([1n])]]), { a: [1] }],
    ['a Map with other keys', new Map([[1, 'a']]), [[1, 'a']]],
    ['bytes in an object', [Buffer.from('hi'), new Uint8Array([104, 105])], ['aGk=', 'aGk=']],
    ['a typed array', new Float32Array([0.5, NaN]), [0.5, 'NaN']],
    ['an error', [new RangeError('no')], [{ name: 'RangeError', message: 'no' }]],
    ['a RegExp, a URL and a symbol', [/a/i, new URL('a:b'), Symbol('c')], ['/a/i', 'a:b', 'c']],
    ['a model with toJSON', { secret: 1, toJSON: () => ({ id: 1 }) }, { id: 1 }],
    ['undefined members and methods', { a: undefined, b() {}, c: 1 }, { c: 1 }],
    ['an object shaped like a result', { content: [], isError: 1 }, { content: [], isError: 1 }],
  ])('is converted to JSON for %s', (_, value, json) => {
    const expected = { content: [createTextBlock(JSON.stringify(json))], structuredContent: json };
    expect(toResult(value)).toEqual(expected);
  });

  it.each([
    Buffer.from('hi'),
    new Uint8Array([0, 104, 105]).subarray(1),
    new Uint8Array([104, 105]).buffer,
  ])('is converted to an embedded resource for bytes', (bytes) => {
    expect(toResult(bytes).content[0].resource.blob).toBe('aGk=');
  });

  const cycle = {};
  cycle.self = cycle;
  it.each([
    [cycle, /circular/],
    [() => {}, /returned value is a function/],
    [{ user: Promise.resolve(1) }, /"user" in the returned value is a Promise/],
    [new Map().keys(), /Map Iterator/],
    [Readable.from(['a']), /is a stream/],
    [[rawResult({ content: [] })], /rawResult/],
  ])('is rejected when JSON cannot represent it: %p', (value, message) => {
    expect(() => toToolOutput(value)).toThrow(message);
  });

  it('is limited by its UTF-8 byte length', () => {
    expect(toResult('é'.repeat(100)).content).toHaveLength(1);
    expect(() => toResult('é'.repeat(101))).toThrow('202 bytes of text, over the limit of 200');
  });

  it('has no structuredContent above the depth limit', () => {
    const deep = '['.repeat(20_000) + ']'.repeat(20_000);
    const result = convertToolOutput(parseJson(deep), { ...settings, maxResultBytes: 100_000 });
    expect(result).toEqual({ content: [createTextBlock(deep)] });
  });
});

describe('rawResult', () => {
  it('is sent unchanged, including from another copy of the library', () => {
    const result = { content: [{ type: 'image', mimeType: 'image/png', data: 'A'.repeat(400) }] };
    jest.isolateModules(() => {
      expect(toResult(require('../../lib/result').rawResult(result))).toEqual(result);
    });
  });

  it('is subject to maxResultBytes', () => {
    const embedded = { type: 'resource', resource: { uri: 'a:b', text: 'x'.repeat(101) } };
    const result = rawResult({ content: [createTextBlock('x'.repeat(100)), embedded] });
    expect(() => toResult(result)).toThrow('Ask for less');
  });

  it('has its structuredContent limited by maxResultBytes, separately from its text', () => {
    const createResult = (text) =>
      rawResult({ content: [createTextBlock('x'.repeat(150))], structuredContent: { text } });
    expect(toResult(createResult('x'.repeat(150)))).toHaveProperty('structuredContent');
    expect(() => toResult(createResult('x'.repeat(200)))).toThrow('Ask for less');
  });

  it('names the expected shape in its errors', () => {
    expect(() => rawResult('done')).toThrow('takes { content: [...] }');
    expect(() => toResult(rawResult({ contents: [] }))).toThrow('"contents" is for resources');
  });
});

describe('outputSchema', () => {
  const createSchema = (id) => ({ type: 'object', properties: { id }, required: ['id'] });
  const outputSchema = createSchema({ type: 'integer' });

  it('accepts a matching value', () => {
    expect(toResult({ id: 1 }, { outputSchema }).structuredContent).toEqual({ id: 1 });
    expect(toResult('a', { outputSchema: { type: 'string' } }).structuredContent).toBe('a');
  });

  it.each([
    ['a wrong type', { id: 'secret' }],
    ['a coercible string', { id: '1' }],
    ['text', 'secret'],
    ['undefined', undefined],
    ['bytes', Buffer.from('secret')],
    ['a raw result without structuredContent', rawResult({ content: [] })],
    [
      'a raw result with mismatched structuredContent',
      rawResult({ content: [], structuredContent: { id: 'secret' } }),
    ],
  ])('rejects %s, and logs the mismatch', (_, value) => {
    const logger = memoryLogger();
    expect(() => toResult(value, { outputSchema, log: new Log(logger) })).toThrow(
      /^The tool's result does not match its output schema \(reference \w+\)\. [\w ,]+\.$/,
    );
    expect(logger.text()).toContain('MCP_OUTPUT_MISMATCH: The result of "tool"');
  });

  it('does not apply to a raw error', () => {
    const errorResult = { content: [createTextBlock('no')], isError: true };
    expect(toResult(rawResult(errorResult), { outputSchema })).toEqual(errorResult);
  });

  it('disables truncation', () => {
    const value = { id: 1, rows: Array(200).fill(1) };
    expect(() => toResult(value, { outputSchema })).toThrow('Ask for less');
  });

  it('validates an inexact number as a string, or fails with the source text', () => {
    const json = parseJson('{"id":9007199254740993}');
    const lenientSettings = {
      ...settings,
      outputSchema: createSchema({ type: ['integer', 'string'] }),
    };
    expect(convertToolOutput(json, lenientSettings).structuredContent).toEqual({
      id: '9007199254740993',
    });
    expect(() => convertToolOutput(json, { ...settings, outputSchema })).toThrow(json.text);
  });
});

describe('a resource', () => {
  const uri = 'docs://a';
  const readResource = (value, mimeType) =>
    convertResourceOutput(toToolOutput(value), { uri, mimeType, maxResultBytes: 20 });

  it.each([
    ['# A', undefined, { mimeType: 'text/plain', text: '# A' }],
    ['# A', 'text/markdown', { mimeType: 'text/markdown', text: '# A' }],
    [{ a: 1 }, undefined, { mimeType: 'application/json', text: '{"a":1}' }],
    [Buffer.from('hi'), 'image/png', { mimeType: 'image/png', blob: 'aGk=' }],
    [undefined, undefined, { mimeType: 'text/plain', text: '' }],
  ])('converts %j with mimeType %s', (value, mimeType, expected) => {
    expect(readResource(value, mimeType)).toEqual({ contents: [{ uri, ...expected }] });
  });

  it('sends raw contents unchanged', () => {
    const contents = [{ uri: 'docs://b', text: 'b' }];
    expect(readResource(rawResult({ contents }))).toEqual({ contents });
    expect(() => readResource(rawResult({ content: [] }))).toThrow('"content" is for tools');
  });

  it.each([
    ['text', 'x'.repeat(21)],
    ['JSON', Array(20).fill(1)],
    ['raw text', rawResult({ contents: [{ uri, text: 'x'.repeat(21) }] })],
  ])('is not truncated: %s over the limit fails', (_, value) => {
    expect(() => readResource(value)).toThrow('over the limit of 20');
  });
});
