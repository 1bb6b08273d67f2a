const assert = require('node:assert/strict');
const path = require('node:path');

/** In the message of every error that the app throws. */
const SECRET = 'the-database-password';

const STACK_FRAME_PATTERN = /\bat [^\n]{1,300}\.js:\d+|node:internal|node_modules/;
const PROJECT_ROOT = path.resolve(__dirname, '../../..');

/** Asserts that a response contains no stack frame, file path or thrown message. */
function assertNoLeak({ text }) {
  const hasLeak =
    STACK_FRAME_PATTERN.test(text) || text.includes(`${PROJECT_ROOT}/`) || text.includes(SECRET);
  assert(!hasLeak, `The response leaks internal details: ${text}`);
}

module.exports = { SECRET, assertNoLeak };
