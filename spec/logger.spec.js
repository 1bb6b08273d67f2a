const { inspect } = require('node:util');
const { Log } = require('../lib/logger');
const { memoryLogger } = require('./support/logger');

const throwError = () => {
  throw new Error('Broken.');
};

test('escapes line breaks and terminal control characters', () => {
  const logger = memoryLogger();
  new Log(logger).write('info', 'a\r\n\u001b[2J\u2028b');
  expect(logger.lines).toEqual(['[mcp] a\\u000d\\n\\u001b[2J\\u2028b']);
});

test('logs each distinct diagnostic once', () => {
  const logger = memoryLogger();
  const log = new Log(logger);
  for (const message of ['One.', 'One.', 'Two.']) log.warnOnce('MCP_BAD_OPTION', message);
  expect(logger.lines).toEqual(['[mcp] MCP_BAD_OPTION: One.', '[mcp] MCP_BAD_OPTION: Two.']);
});

test.each([
  ['a cause that throws on inspection', memoryLogger(), { [inspect.custom]: throwError }],
  ['a logger that throws', { warn: throwError, error: throwError }, new Error('Cause.')],
])('returns an error id despite %s', (_name, logger, cause) => {
  expect(new Log(logger).logErrorWithId('Failed', cause)).toMatch(/^[\da-f]{12}$/);
});
