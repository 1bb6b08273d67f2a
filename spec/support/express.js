const { createRequire } = require('node:module');

// Express 4.16 has no text() or raw(), so its apps take them from body-parser.
const { text, raw } = createRequire(require.resolve('express416'))('body-parser');

/** The oldest and the latest supported Express versions, as `[name, express]` rows for `describe.each`. */
exports.EXPRESS = [
  ['Express 4.16', Object.assign(require('express416'), { text, raw })],
  ['Express 4', require('express4')],
  ['Express 5', require('express')],
];
