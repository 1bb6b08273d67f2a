const {
  checkArguments,
  checkOutput,
  findSchemaError,
  findUnsafeValues,
} = require('../../../lib/schema');

const object = (properties, rest) => ({ type: 'object', properties, ...rest });
const array = (items, rest) => ({ type: 'array', items, ...rest });
const checkValue = (schema, x) => checkArguments(object({ x: schema }), { x });
const [INTEGER, NUMBER, STRING, BOOLEAN] = ['integer', 'number', 'string', 'boolean'].map(
  (type) => ({ type }),
);
const UNSAFE_INTEGER = '9007199254740993';
const SHAPE = {
  oneOf: [
    object({ kind: { const: 'label' }, size: STRING }, { required: ['kind'] }),
    object({ kind: { const: 'box' }, size: INTEGER }, { required: ['kind'] }),
  ],
};

describe('coercion', () => {
  it.each([
    [INTEGER, '5', 5],
    [INTEGER, '-5', -5],
    [NUMBER, '1.50', 1.5],
    [NUMBER, '6.022e23', 6.022e23],
    [BOOLEAN, 'true', true],
    [BOOLEAN, 'false', false],
    [STRING, 42, '42'],
    [{ enum: [1, 2] }, '2', 2],
    [{ enum: ['1', '2'] }, 2, '2'],
    [{ type: ['integer', 'null'] }, '5', 5],
    [{ anyOf: [{ const: 'all' }, INTEGER] }, '5', 5],
    [{ allOf: [{ minimum: 1 }, INTEGER] }, '5', 5],
    [object({ n: INTEGER }), ' {"n":"5"}', { n: 5 }],
    [array(INTEGER), '[1,"2"]', [1, 2]],
    [
      array(object({ on: BOOLEAN })),
      [{ on: 'true' }, '{"on":false}'],
      [{ on: true }, { on: false }],
    ],
    [{ prefixItems: [STRING], items: INTEGER }, [1, '2'], ['1', 2]],
    [{ additionalProperties: INTEGER }, { a: '1' }, { a: 1 }],
    [{ patternProperties: { '^n': INTEGER } }, { n1: '1', s: '1' }, { n1: 1, s: '1' }],
    [SHAPE, { kind: 'box', size: '5' }, { kind: 'box', size: 5 }],
    [INTEGER, UNSAFE_INTEGER, UNSAFE_INTEGER],
    [
      array(INTEGER, { uniqueItems: true }),
      [UNSAFE_INTEGER, '9007199254740992', '1'],
      [UNSAFE_INTEGER, '9007199254740992', 1],
    ],
    [object({ id: INTEGER }), `{"id":"${UNSAFE_INTEGER}"}`, { id: UNSAFE_INTEGER }],
  ])('for %j coerces %j to %j', (schema, input, x) => {
    expect(checkValue(schema, input)).toEqual({ ok: true, value: { x } });
  });

  it.each([
    ...['', ' ', ' 5', null, '5x', '007', '0x10', '+5', '5.5', true, [5]].map((x) => [INTEGER, x]),
    ...['NaN', 'Infinity', '1e999', '1e-999', '0.12345678901234567891'].map((x) => [NUMBER, x]),
    ...['', 'yes', '1', 1, 0, null].map((x) => [BOOLEAN, x]),
    ...[1.5, true, null, {}].map((x) => [STRING, x]),
    ...['{', '[]', `{"id":${UNSAFE_INTEGER}}`, '{"a":{"__proto__":1}}', '{"n":1e999}'].map((x) => [
      object({}),
      x,
    ]),
    [object({}), '{"\\u005f_proto__":1}'],
    [array({}), '['.repeat(100) + ']'.repeat(100)],
    [array(STRING), 'one'],
    [{ type: 'null' }, 'null'],
    [{ type: 'integer', maximum: 100 }, UNSAFE_INTEGER],
    [{ type: ['integer', 'string'], minimum: 10 }, 5],
    [{ not: { const: '5' } }, '5'],
  ])('for %j rejects %j', (schema, input) => {
    expect(checkValue(schema, input).ok).toBe(false);
  });

  it('returns valid arguments by identity, without applying defaults', () => {
    const args = { x: '5' };
    const schema = object({ x: { anyOf: [INTEGER, STRING] }, y: { default: 1 } });
    expect(checkArguments(schema, args).value).toBe(args);
    expect(args).toEqual({ x: '5' });
  });

  it('coerces through a recursive schema without changing valid siblings or the input', () => {
    const tree = object({
      n: INTEGER,
      any: { type: ['integer', 'string'] },
      children: array({ $ref: '#' }),
    });
    const args = { any: '1', children: [{ children: [{ n: '2' }] }] };
    expect(checkArguments(tree, args).value).toEqual({
      any: '1',
      children: [{ children: [{ n: 2 }] }],
    });
    expect(args.children[0].children[0].n).toBe('2');
  });
});

describe('unsafe values', () => {
  it.each([
    ['{"__proto__":"x"}', '"__proto__" is not allowed as a name: leave it out.'],
    ['{"a":[{"__proto__":{}}]}', '"a[0].__proto__" is not allowed as a name: leave it out.'],
    [
      `{"id":${UNSAFE_INTEGER}}`,
      '"id" is too large to be exact as a JSON number: send it as a string, in quotes.',
    ],
    ['{"n":1e999}', '"n" must be a finite number.'],
  ])('rejects %s under any schema', (text, problem) => {
    expect(checkArguments(object({}), JSON.parse(text))).toEqual({
      ok: false,
      problems: [problem],
    });
    expect(findUnsafeValues(JSON.parse(text))).toEqual([problem]);
  });

  it('rejects a circular value', () => {
    const circular = {};
    circular.next = circular;
    expect(findUnsafeValues(circular)).toEqual([expect.stringContaining('more than 64 levels')]);
  });

  it.each([
    [64, []],
    [65, ['"x" is nested more than 64 levels deep.']],
  ])('limits nesting: %i levels give %j', (depth, problems) => {
    const x = JSON.parse('['.repeat(depth) + ']'.repeat(depth));
    expect(findUnsafeValues({ x })).toEqual(problems);
  });

  it('also reports the other invalid arguments', () => {
    const schema = object({ id: INTEGER, on: BOOLEAN }, { required: ['id'] });
    expect(checkArguments(schema, { id: 2 ** 60, on: 3 }).problems).toEqual([
      expect.stringContaining('"id" is too large'),
      '"on" must be a boolean; it is a number.',
    ]);
  });
});

describe('error messages', () => {
  it.each([
    [
      { type: 'integer', minimum: 1, maximum: 9 },
      '0',
      '"x" must be an integer, at least 1, at most 9.',
    ],
    [
      { type: 'string', minLength: 2 },
      null,
      '"x" must be a string, at least 2 characters long; it is null.',
    ],
    [{ enum: ['a', 'b'] }, 'c', '"x" must be one of "a", "b".'],
    [{ format: 'date' }, 'soon', '"x" must be in the format date (such as 2030-01-31).'],
    [
      array(object({ n: INTEGER })),
      [{}, { n: 'a' }],
      '"x[1].n" must be an integer; it is a string.',
    ],
    [
      array(STRING, { uniqueItems: true }),
      ['a', 'a'],
      '"x" must be an array, without duplicates, with each item (a string).',
    ],
    [SHAPE, { kind: 'box', size: 'big' }, '"x.size" must be an integer; it is a string.'],
    [
      { anyOf: [INTEGER, BOOLEAN] },
      'a',
      '"x" must be either (an integer) or (a boolean); it is a string.',
    ],
    [false, 1, '"x" must be absent; it is a number.'],
  ])('for %j and %j are: %s', (schema, input, problem) => {
    expect(checkValue(schema, input).problems).toEqual([problem]);
  });

  it('report missing, unknown and invalid arguments together, without quoting values', () => {
    const schema = object(
      { id: INTEGER, pin: { pattern: '^\\d+$' } },
      { required: ['id'], additionalProperties: false },
    );
    expect(checkArguments(schema, { pin: 'secret', Id: 1, other: 1 }).problems).toEqual([
      '"id" is required: an integer.',
      '"Id" is unknown (did you mean "id"?); the known names are "id", "pin".',
      '"other" is unknown.',
      '"pin" must be matching /^\\d+$/.',
    ]);
  });

  it('are limited per argument, so a large invalid array does not hide other arguments', () => {
    const args = { many: Array(49_000).fill(null), last: null };
    const { problems } = checkArguments(object({ many: array(INTEGER), last: STRING }), args);
    expect(problems).toHaveLength(6);
    expect(problems[5]).toContain('"last"');
  });

  it('have bounded length with many long unknown names', () => {
    const args = Object.fromEntries(
      Array.from({ length: 5000 }, (_, n) => [`${n}`.padEnd(500, 'x'), 1]),
    );
    const { problems } = checkArguments(object({}, { additionalProperties: false }), args);
    expect(problems.join().length).toBeLessThan(5000);
  });

  it('name each of many missing arguments', () => {
    const required = Array.from({ length: 40 }, (_, n) => `field${n}`);
    const text = checkArguments(object({}, { required }), {}).problems.join();
    expect(required.filter((name) => !text.includes(`"${name}"`))).toEqual([]);
  });
});

describe('keywords', () => {
  it.each([
    [
      'date-time',
      [
        '2030-01-31',
        '2030-01-31T09:30',
        '2030-01-31 09:30:00.5+02',
        '20300131T0930Z',
        '2030-W05-4',
        '2030',
      ],
      ['', 'soon', '2030-13-01', '2030-01-32', '2030-01-31T25:00'],
    ],
    ['date', ['2030-01-31', '2030/01/31'], ['31st', '2030-00-10']],
    ['time', ['09:30', '9:30', '23:59:60Z'], ['25:00', 'noon']],
    [
      'email',
      ['zoë@exämple.com', '"a b"@example.com', 'a@localhost'],
      ['', 'a', 'a@', '@b.c', 'a b@c.d', 'a@b@c.d'],
    ],
    [
      'uri',
      ['https://example.com/é', 'mailto:a@example.com', 'example.com/a'],
      ['', 'not a url', 'word', 'http://'],
    ],
    [
      'uuid',
      ['00000000-0000-0000-0000-00000000000A'],
      ['123', 'g0000000-0000-0000-0000-000000000000'],
    ],
    ['ipv4', ['192.0.2.1'], ['192.0.2', '192.0.2.256']],
    ['ipv6', ['2001:db8::1'], ['2001:db8']],
    ['unknown-format', ['anything'], []],
  ])('format %s rejects only values that every validator rejects', (format, valid, invalid) => {
    expect([...valid, ...invalid].filter((x) => checkValue({ format }, x).ok)).toEqual(valid);
  });

  it.each([
    [{ multipleOf: 0.01 }, 0.07, 0.075],
    [
      { uniqueItems: true },
      [1, '1', { a: 1 }],
      [
        { a: 1, b: 2 },
        { b: 2, a: 1 },
      ],
    ],
    [{ enum: [{ a: 1 }, null] }, { a: 1 }, { valueOf: 1 }],
    [{ pattern: '^a\\-b$' }, 'a-b', 'ab'],
    [{ required: ['constructor'] }, { constructor: 1 }, {}],
    [{ type: 'string', nullable: true, enum: ['a'] }, null, 'b'],
    [{ minimum: 1, exclusiveMinimum: true }, 2, 1],
    [{ items: [BOOLEAN], additionalItems: false }, [true], [true, true]],
    [
      {
        patternProperties: { '^a': BOOLEAN },
        anyOf: [{}, { type: 'string', patternProperties: { b: STRING } }],
      },
      { a: true },
      { a: 1 },
    ],
    [{ dependencies: { a: ['b'] } }, { a: 1, b: 1 }, { a: 1 }],
    [{ type: 'boolean', id: 'old', $async: true, 'x-own': 1, discriminator: {} }, true, 1],
  ])('%j accepts %j and rejects %j', (schema, valid, invalid) => {
    expect([checkValue(schema, valid).ok, checkValue(schema, invalid).ok]).toEqual([true, false]);
  });

  it('checks 20,000 objects for duplicates', () => {
    const rows = Array.from({ length: 20_000 }, (_, id) => ({ id }));
    expect(checkValue({ uniqueItems: true }, rows).ok).toBe(true);
  });

  it.each([
    [1, true],
    ['1', true],
    ['one', false],
  ])('validates a deep recursive union that ends in %j', (n, ok) => {
    const branch = (kind) => object({ next: { $ref: '#' }, n: INTEGER, kind: { const: kind } });
    let args = { n };
    for (let depth = 0; depth < 60; depth++) args = { next: args, kind: 'b' };
    expect(checkArguments({ anyOf: [branch('a'), branch('b')] }, args).ok).toBe(ok);
  });

  it('tracks evaluated properties through a $ref', () => {
    const schema = {
      $ref: '#/$defs/a',
      unevaluatedProperties: false,
      $defs: { a: object({ a: INTEGER }) },
    };
    expect(checkArguments(schema, { a: '1', b: 1 }).problems).toEqual([
      '"b" is unknown; the known names are "a".',
    ]);
  });

  it('distinguishes two schemas with the same $id', () => {
    const [first, second] = [BOOLEAN, INTEGER].map((x) => object({ x }, { $id: 'same' }));
    expect([first, second].map((schema) => checkArguments(schema, { x: true }).ok)).toEqual([
      true,
      false,
    ]);
  });

  it('compiles equal schemas once', () => {
    const compile = jest.spyOn(require('ajv/dist/2020').Ajv2020.prototype, 'compile');
    for (const x of ['a', 'b', 'c']) checkValue({ type: 'string', maxLength: 4321 }, x);
    expect(compile).toHaveBeenCalledTimes(1);
    compile.mockRestore();
  });
});

describe('checkOutput', () => {
  it('does not coerce, and accepts a root of any type', () => {
    expect(checkOutput(array(INTEGER), [1])).toEqual([]);
    expect(checkOutput(array(INTEGER), ['1'])).toEqual([
      '"[0]" must be an integer; it is a string.',
    ]);
    expect(checkOutput(INTEGER, null)).toEqual(['The value must be an integer; it is null.']);
  });
});

describe('findSchemaError', () => {
  it.each([
    [{ type: 'text' }, '"type"'],
    [{ minimum: '1' }, '"minimum"'],
    [{ enum: [] }, '"enum"'],
    [{ pattern: '(' }, 'Invalid regular expression'],
    [object({ a: 'string' }), 'must be an object'],
    [{ $ref: 'other.json#/a' }, 'cannot be resolved'],
    [{ anyOf: [{ $ref: '#' }] }, 'circular $ref'],
  ])('reports the error in %j', (schema, message) => {
    expect(findSchemaError(schema)).toContain(message);
  });

  it('returns undefined for a well-formed schema', () => {
    expect(findSchemaError(SHAPE)).toBeUndefined();
  });
});
