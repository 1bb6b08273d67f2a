const { Log } = require('../../../lib/logger');
const { parseJson, Redactor } = require('../../../lib/result');
const { memoryLogger } = require('../../support/logger');
const { JWT } = require('./credentials');

const SECRET = 'Sx9ecretVal';
const redactor = Redactor.create(true, new Log(memoryLogger()));
const redactOutput = (output) => redactor.redactOutput(output, { name: 'tool' }).text;
const redactText = (text, mimeType) => redactOutput({ type: 'text', text, mimeType });

test.each([
  { user_pass: '§', passwordEncrypted: '§', hashed_pw: '§', passcode: '§', apiKeyValue: '§' },
  { secret_key_base: '§', SecretString: '§', secret_token: '§', rememberToken: '§' },
  {
    env: [
      { name: 'DB_PASSWORD', value: '§' },
      { name: 'PORT', value: '80' },
    ],
  },
  { apiKeys: { stripe: '§', sendgrid: { live: ['§'] }, rotated: '2027-01-01T00:00:00Z' } },
  { apiKeys: [{ id: 'k1', name: 'CI', createdAt: 'today', active: true, scopes: ['read'] }] },
  { authorization: 'Basic §', headers: { 'Proxy-Authorization': ['Token §', '§', 'Digest'] } },
  { cookie: 'oatmeal', authorization: 'approved', id_token: '§', validToken: 'a' },
  { a: 'http://api:8080/users/ann@a.test', b: 'postgres://db:5432/app?user=ann@a.test' },
  { paging: { cursors: { before: JWT, after: JWT } }, marker: JWT, url: `/a?before=${JWT}` },
  { forgotPassword: '/auth/forgot-password', reset_password: 'https://a.test/v1/reset', pwd: '§' },
  { labels: { password: 'Password', secret: '§' }, errors: { password: ['is too short', '§'] } },
  { pwd: '/home/ann', env: 'PWD=/srv/app', changePassword: '§' },
  { Value: '§', Key: 'api_key' },
  { Hash: '§', Salt: 'a' },
  { password: { String: '§' }, secret: { $binary: { base64: '§' } } },
  { url: '/login?next=%2Fa%3Faccess_token%3D§%26page%3D2' },
  { body: JSON.stringify(JSON.stringify({ password: '§' })) },
  { hasPassword: 'Y', is_secret: 'N', secret: 'yes', prevCursor: JWT, startCursor: JWT },
  { name: 'Change password', value: 'change', text: 'Password: required\nPASSWORD=$DB_PASSWORD' },
])('JSON changes only at each § of %j', (value) => {
  const template = JSON.stringify(value);
  expect(redactOutput(parseJson(template.replaceAll('§', SECRET)))).toBe(
    template.replaceAll('§', '[REDACTED]'),
  );
});

test.each([
  ['<password type="plain">§</password>', 'application/xml'],
  ['<input type="password" name="user[password]" required value="§">', 'text/html'],
  ['<div data-user="{&quot;password&quot;:&quot;§&quot;}">', 'text/html'],
  ['id;password;name\n1;§;Ann', 'text/csv'],
  ['password: § # production\nsecret: |\n  §\nport: 80', 'application/yaml'],
  ['API Key: §\nuser=ann,password=§', 'text/plain'],
])('text changes only at each § of %j', (template, mimeType) => {
  expect(redactText(template.replaceAll('§', SECRET), mimeType)).toBe(
    template.replaceAll('§', '[REDACTED]'),
  );
});

test.each([
  `<password><![CDATA[${SECRET}]]></password>`,
  `password: "a\\"${SECRET}"`,
  `Password=$${SECRET}`,
  `{"password":"not-${SECRET}"}`,
])('an error loses the whole value of %j', (text) => {
  expect(redactor.redactError(text)).not.toContain(SECRET);
});

test.each(['-----BEGIN PRIVATE KEY-----\n', 'eyJ'])(
  '8 MB after %j do not overflow the stack',
  (prefix) => {
    expect(redactText(`${prefix}${'a'.repeat(8e6)}.a.a`).slice(0, 10)).toBe('[REDACTED]');
  },
);

test.each([
  '{"headers":{"cookie":"a=1; sid=§"}}',
  '{"set-cookie":["sid=§; Path=/"]}',
  '{"authorization":"Digest username=\\"a\\", response=\\"§\\""}',
  '{"resetPassword":"https://a.test/reset/§"}',
  '{"pwd":"/§"}',
  'Cookie: a=1; sid=§',
  'Authorization: Token §',
  'postgres://app:123/§@db/app',
  'amqp://app:a//§@mq',
  'https://ann:12#§@a.test',
  'password="a \\" §"',
  'password=\\"a §\\"',
  '\\"password\\":\\"a\\\\\\" §\\"',
  "password: 'it''s §'",
  'login --password "a §"',
  "CREATE USER a PASSWORD 'a §'",
  '{"password":"a\\q §"}',
  `{"password": 'a §'}`,
])('text loses the credential at § of %j', (template) => {
  expect(redactText(template.replace('§', SECRET))).not.toContain(SECRET);
});

test('a JWT in the before and after of an audit record is redacted', () => {
  expect(redactText(JSON.stringify({ change: { before: JWT, after: JWT } }))).not.toContain(JWT);
});

test('invalid JSON escapes are scanned without a failing JSON.parse', () => {
  const text = `${'{"\\q"'.repeat(1000)} password=`;
  const parse = jest.spyOn(JSON, 'parse');
  const redacted = redactText(text + SECRET);
  const failures = parse.mock.results.filter(({ type }) => type === 'throw');
  parse.mockRestore();
  expect(redacted).toBe(`${text}[REDACTED]`);
  expect(failures).toHaveLength(0);
});
