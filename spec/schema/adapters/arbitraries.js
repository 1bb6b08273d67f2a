const fc = require('fast-check');

const SAMPLE_STRINGS = [
  ['', ' ', 'a', 'A', 'b', 'ab', 'AB', 'abc', ' ab ', 'a b', 'abcde', 'é', '0', '12', '007', '1.5'],
  ['true', '{"a":1}', '😀', '😀😀', 'a😀', '❤️', 'a❤️', 'a\nb', 'a.b'],
  ['a@example.com', 'é@example.com', '"a b"@example.com', 'A <a@example.com>', 'a@b'],
  ['https://example.com/a?b', 'example.com', 'localhost', 'mailto:a@example.com', '/a', 'a:b'],
  ['2024-02-29', '2024/02/29', '2024-W05', '20240229', '2024', '2024-02-29T10:00', '29-02-2024'],
  ['2024-02-29T10:00:00Z', '2024-02-29 10:00:00+01:00', '2024-02-29T10:00:00.000Z'],
  ['9b2f0c1e-3a4d-4e5f-8a6b-7c8d9e0f1a2b', '{9B2F0C1E3A4D4E5F8A6B7C8D9E0F1A2B}'],
  ['507f1f77bcf86cd799439011', '00000000-0000-0000-0000-000000000000'],
].flat();

/** Boundary values for common rules, by JSON type. */
exports.BOUNDARY_VALUES = {
  string: SAMPLE_STRINGS,
  integer: [-3, -1, 0, 1, 2, 3, 4, 5, 6, 12, 65536],
  number: [-3, -0.5, 0, 0.1, 0.3, 1, 1.5, 2, 3, 4.25, 5, 6],
  boolean: [true, false],
};

/** Strings on whose length and format every library agrees. */
exports.UNAMBIGUOUS_STRINGS = ['', 'a', 'b', 'ab', 'abc', 'a b', 'abcde', 'a@example.com'];

/** Regular expressions with flags, or with syntax that differs in Unicode mode. */
exports.REGEXPS = [
  [/^[a-z]+$/, /^[a-z]+$/i, /^\d*$/, /^.{2}$/, /^..$/, /^.+.+$/, /^\S+$/, /^[^x]{2,}$/, /^b$/m],
  [/^\p{L}+$/u, /^a.b$/s, new RegExp('^[\\w-.]+$'), new RegExp('^a\\-?b$'), /\W\W/],
].flat();

/** An arbitrary argument for a length or range rule. */
exports.smallInteger = fc.integer({ min: 0, max: 5 });

/** Seeded. For more runs: `RUNS=5000 npx jest spec/schema/adapters`. */
exports.PROPERTY_OPTIONS = { seed: 20270102, numRuns: Number(process.env.RUNS ?? 80) };

/** Applies method `calls`, such as `[['min', 2], ['optional']]`, to a schema or chain. */
exports.applyCalls = (initial, calls) =>
  calls.reduce((target, [method, ...args]) => target[method](...args), initial);

/** An arbitrary method call. Each parameter is an arbitrary or a constant. */
exports.createCall = (method, ...args) =>
  fc.tuple(
    ...[method, ...args].map((arg) => (arg instanceof fc.Arbitrary ? arg : fc.constant(arg))),
  );

/** An arbitrary sequence of up to `maxLength` of `calls`. */
exports.createCallSequence = (calls, maxLength = 3) => fc.array(fc.oneof(...calls), { maxLength });
