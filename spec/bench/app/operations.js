const { requireFromProject } = require('../project');
const { VIEWS, createItem, createReport, describeItemTool, getMaxId, memoize } = require('./data');
const { LIST_RECORDS } = require('./records');

const { body, param, query } = requireFromProject('express-validator');

// An operation is a route with its validators, and the equivalent tool for the peers: the same
// rules as JSON Schema and as zod, and `toRequest`, which maps arguments to undici request options.

const createItemOperation = (shelf) => ({
  tool: describeItemTool(shelf),
  method: 'get',
  path: `/shelves/${shelf}/items/:id`,
  validators: [
    param('id').isInt({ min: 1, max: getMaxId(shelf) }),
    query('view').optional().isIn(VIEWS),
  ],
  handler: (req, res) => res.json(createItem(shelf, Number(req.params.id), req.query.view)),
  jsonSchema: {
    type: 'object',
    properties: {
      id: { type: 'integer', minimum: 1, maximum: getMaxId(shelf) },
      view: { type: 'string', enum: VIEWS },
    },
    required: ['id'],
  },
  createZodSchema: (z) =>
    z.object({ id: z.int().min(1).max(getMaxId(shelf)), view: z.enum(VIEWS).optional() }),
  toRequest: ({ id, view }) => ({
    method: 'GET',
    path: `/shelves/${shelf}/items/${id}${view ? `?view=${view}` : ''}`,
  }),
});

const SAVE_NOTE = {
  tool: { name: 'save_note', description: 'Save a note of any length.' },
  method: 'post',
  path: '/notes',
  validators: [body('text').isString().notEmpty()],
  handler: ({ body: { text } }, res) => res.json({ length: text.length, end: text.slice(-12) }),
  jsonSchema: {
    type: 'object',
    properties: { text: { type: 'string', minLength: 1 } },
    required: ['text'],
  },
  createZodSchema: (z) => z.object({ text: z.string().min(1) }),
  toRequest: (note) => ({
    method: 'POST',
    path: '/notes',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(note),
  }),
};

const getCachedReport = memoize(createReport);

const GET_REPORT = {
  tool: { name: 'get_report', description: 'Fetch a report of the given size in bytes.' },
  method: 'get',
  path: '/reports/:bytes',
  validators: [param('bytes').isInt({ min: 100 })],
  handler: (req, res) => res.json(getCachedReport(Number(req.params.bytes))),
  jsonSchema: {
    type: 'object',
    properties: { bytes: { type: 'integer', minimum: 100 } },
    required: ['bytes'],
  },
  createZodSchema: (z) => z.object({ bytes: z.int().min(100) }),
  toRequest: ({ bytes }) => ({ method: 'GET', path: `/reports/${bytes}` }),
};

/** Creates `toolCount` small operations, plus those that `largeBodies` and `records` select. */
const createOperations = ({ toolCount, largeBodies, records }) => [
  ...Array.from({ length: toolCount }, (_, shelf) => createItemOperation(shelf)),
  ...(largeBodies ? [SAVE_NOTE, GET_REPORT] : []),
  ...(records ? [LIST_RECORDS] : []),
];

module.exports = { createOperations };
