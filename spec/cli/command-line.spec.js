const { version } = require('../../package.json');
const { parseCommandLine, UsageError } = require('../../lib/cli/command-line');
const { createProject } = require('./temporary-project');

const { runCli } = createProject();

test.each([['--help'], ['-h'], ['help'], ['call', '--help']])(
  'prints the usage for %s',
  async (...args) => {
    expect(await runCli(args)).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/^Usage:.*warmup/s),
    });
  },
);

test('prints the version', async () => {
  expect(await runCli(['--version'])).toMatchObject({ code: 0, stdout: `${version}\n` });
});

test('exits 2 on a usage error, before it resolves the entry file', async () => {
  const stderr = expect.stringMatching(/not valid JSON.*--help/s);

  expect(await runCli(['call', 'missing.js', 'ping', '{id:1}'])).toMatchObject({
    code: 2,
    stdout: '',
    stderr,
  });
});

test.each([
  [[], /No command given.*serve, list/],
  [['lst', 'app.js'], /Unknown command "lst"/],
  [['constructor', 'app.js'], /Unknown command/],
  [['list'], /Missing <entry file>/],
  [['call', 'app.js'], /Missing <tool>/],
  [['list', 'app.js', 'more'], /Unexpected argument "more"/],
  [['list', 'app.js', '--jsn'], /--jsn/],
  [['list', 'app.js', '--scope'], /--scope/],
  [['list', 'app.js', '--subject='], /--subject needs a value/],
  [['serve', 'app.js', '--json'], /serve does not take --json/],
  [['list', 'app.js', '--wait', 'soon'], /--wait takes a number/],
  [['call', 'app.js', 'ping', '[1]'], /not a JSON object/],
])('rejects %j', (args, message) => {
  expect(() => parseCommandLine(args)).toThrow(UsageError);
  expect(() => parseCommandLine(args)).toThrow(message);
});

test('parses repeated options in any position', () => {
  const args = '--scope a serve --role=r app.js --scope b --subject ann'.split(' ');

  expect(parseCommandLine(args).principal).toEqual({
    subject: 'ann',
    scopes: ['a', 'b'],
    roles: ['r'],
  });
});
