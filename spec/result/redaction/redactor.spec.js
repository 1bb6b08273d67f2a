const { Log } = require('../../../lib/logger');
const { parseJson, Redactor } = require('../../../lib/result');
const { memoryLogger } = require('../../support/logger');
const { CREDENTIAL_NAMES, CREDENTIALS_BY_FORMAT, JWT, MARKER } = require('./credentials');

function redactOutput(output, { keys, reveal } = {}) {
  const redactor = Redactor.create({ keys }, new Log(memoryLogger()));
  return redactor.redactOutput(output, { name: 'tool', reveal });
}
const redactValue = (value, options) =>
  redactOutput(parseJson(JSON.stringify(value)), options).value;
const redactText = (text, mimeType) => redactOutput({ type: 'text', text, mimeType }).text;
const redactError = (text) => Redactor.create(true, new Log(memoryLogger())).redactError(text);

describe('JSON', () => {
  it.each(CREDENTIAL_NAMES)('loses the strings of the member %j', (name) => {
    expect(redactValue({ [name]: 'a', list: [{ [name]: ['b'] }] })).toEqual({
      [name]: '[REDACTED]',
      list: [{ [name]: ['[REDACTED]'] }],
    });
  });

  it.each(Object.entries(CREDENTIALS_BY_FORMAT))(
    'loses a %s in a value or a key',
    (_, credential) => {
      expect(redactValue({ note: `Use ${credential} now` }).note).toMatch(
        /^Use .*\[REDACTED].* now$/,
      );
      expect(JSON.stringify(redactValue({ [credential]: 1 }))).not.toContain(MARKER);
    },
  );

  it.each([
    [
      { hash: 'a1', salt: 'b2' },
      { hash: '[REDACTED]', salt: 'b2' },
    ],
    [{ apiKey: { id: 'k1', value: 'v' } }, { apiKey: { id: 'k1', value: '[REDACTED]' } }],
    [{ url: 'redis://:pw@cache:6379/0' }, { url: 'redis://:[REDACTED]@cache:6379/0' }],
    [{ Authorization: 'Bearer a1b2c3d4' }, { Authorization: 'Bearer [REDACTED]' }],
    [{ body: '{"id":1,"secret":"s"}' }, { body: '{"id":1,"secret":"[REDACTED]"}' }],
    [JWT, '[REDACTED]'],
  ])('is converted from %j', (value, expected) => {
    expect(redactValue(value)).toEqual(expected);
  });

  it.each([
    {
      commit: 'da39a3ee5e6b4b0d3255bfef95601890afd80709',
      hash: 'e3b0c44298fc1c149afbf4c8996fb924',
    },
    { id: '123e4567-e89b-12d3-a456-426614174000', etag: 'W/"2a-abc"', key: 'PROJ-1' },
    {
      token: 'USDC',
      tokenSymbol: 'ETH',
      maxTokens: 5,
      idempotencyKey: 'a1',
      publicKey: 'ssh-rsa AAAA',
    },
    { hasPassword: true, password: null, secret: false, apiKey: '', accessToken: 5 },
    { passwordChangedAt: '2027-01-01', apiKeyId: 'k1', secretary: 'Ann', secretName: 'db' },
    { nextPageToken: JWT, meta: { next_cursor: JWT, next: `/users?cursor=${JWT}` } },
    { url: 'https://example.com:8080/users/ann@example.com', git: 'ssh://git@example.com/a' },
    { text: 'Reset your password: click the link. A bearer bond2024 costs $2.50.' },
    { code: 'const password = req.body.password;\nif (secret === null) return;' },
    { properties: { password: { type: 'string', description: 'The password.' } } },
  ])('is returned by identity for %j', (value) => {
    const output = parseJson(JSON.stringify(value));
    expect(redactOutput(output)).toBe(output);
  });

  it('keeps its digits, white space and duplicate members, and decodes escaped names', () => {
    const createText = (value) =>
      `{ "id": 9007199254740993, "price": 1.10, "p\\u0061ssword" : "${value}", "password": null }`;
    const { text, exact, utf8 } = redactOutput(parseJson(createText('x'), Buffer.from('stale')));
    expect({ text, exact, utf8 }).toEqual({ text: createText('[REDACTED]'), exact: false });
  });

  it('is redacted 20,000 levels down', () => {
    const text = `${'[{"a":'.repeat(10_000)}{"secret":"${MARKER}"}${'}]'.repeat(10_000)}`;
    expect(redactOutput(parseJson(text)).text).toBe(text.replace(MARKER, '[REDACTED]'));
  });

  it('loses every string and number of a member in keys', () => {
    const value = { SSN: 123, tax_id: { parts: ['a', 1, true] }, größe: 'x', taxIdType: 'EIN' };
    expect(redactValue(value, { keys: ['ssn', 'taxId', 'Größe'] })).toEqual({
      SSN: '[REDACTED]',
      tax_id: { parts: ['[REDACTED]', '[REDACTED]', true] },
      größe: '[REDACTED]',
      taxIdType: 'EIN',
    });
  });

  it('keeps only the members in reveal', () => {
    const value = { api_key: 'a', session: { token: JWT }, password: 'b' };
    expect(redactValue(value, { reveal: ['apiKey', 'session'] })).toEqual({
      ...value,
      password: '[REDACTED]',
    });
    expect(redactValue(value, { reveal: true })).toEqual(value);
  });
});

describe('text', () => {
  it.each([
    ['{"secret":"#"}\n{"secret":"#"}\n', 'application/x-ndjson'],
    ['db:\n  password: #\r\n  api_key: "#"\n', 'application/yaml'],
    ['DB_PASSWORD=#\nPORT=80', 'text/plain'],
    ['<user><password>#</password></user>', 'application/xml'],
    ['id,note,Password Hash\r\n1,"a,""b""\nc",#\r\n2,,#', 'text/csv'],
    ["{ id: 1, password: '#' }", 'text/plain'],
  ])('loses the named values in %j', (template, mimeType) => {
    const text = redactText(template.replaceAll('#', MARKER), mimeType);
    expect(text).toBe(template.replaceAll('#', '[REDACTED]'));
  });

  it.each([
    'eyJ',
    'eyJaaaaaaaaa.',
    '{"',
    '://a:',
    'a=',
    'password',
    '\\',
    ' ',
    '<a>',
    '-----BEGIN PRIVATE KEY-----',
  ])('is scanned to its end through 200 kB of %j', (unit) => {
    const text = `${unit.repeat(200_000 / unit.length)}\n"" ; ${JWT}`;
    expect(redactText(text).includes(MARKER)).toBe(false);
  });
});

describe('an error message', () => {
  it('loses a bearer credential', () => {
    expect(redactError('Upstream rejected Bearer sk_live_a1b2.')).toBe(
      'Upstream rejected Bearer [REDACTED]',
    );
  });

  it.each([
    'Bearer authentication is required.',
    'Send WWW-Authenticate: Bearer realm="api"',
    'The route responded with 422: {"errors":{"password":["is too short","can\'t be blank"]}}',
    '{"apiKey":"Required"}',
  ])('is unchanged for %j', (message) => {
    expect(redactError(message)).toBe(message);
  });
});
