const { setImmediate: yieldToEventLoop } = require('node:timers/promises');
const { getMcpCall, mcpResource, mcpTool } = require('express-mcp-endpoint');
const { body, matchedData, query } = require('express-validator');
const { z } = require('zod');
const { counters } = require('./metrics');

const annotateTool = (name, options) =>
  mcpTool({ name, description: `The ${name} tool.`, ...options });

/** Adds working operations. Each yields to the event loop, then echoes its input and subject. */
exports.addOperations = (app, catalog) => {
  app.get(
    '/items/:id',
    annotateTool('get_item'),
    mcpResource({ uri: 'items://{id}', name: 'item', description: 'An item.' }),
    query('page').optional().isInt({ min: 1 }),
    async (req, res) => {
      counters.reads++;
      await yieldToEventLoop();
      if (req.params.id.startsWith('missing')) res.status(404).json({ error: req.params.id });
      else res.json({ id: req.params.id, user: req.user });
    },
  );

  app.post(
    '/notes',
    annotateTool('add_note'),
    body('text').isString().isLength({ min: 1, max: 200 }),
    body('tags').optional().isArray({ max: 5 }),
    body('author.email').optional().isEmail(),
    async (req, res) => {
      counters.writes++;
      await yieldToEventLoop();
      res.status(201).json({ text: matchedData(req).text, user: req.user });
    },
  );

  app.get('/reports/:id', annotateTool('get_report', { scopes: ['reports'] }), async (req, res) => {
    getMcpCall(req).progress(1, 2, req.params.id);
    await yieldToEventLoop();
    res.json({ id: req.params.id, user: req.user });
  });

  app.delete(
    '/items/:id',
    annotateTool('delete_item', { scopes: [], confirm: true }),
    (req, res) => {
      res.sendStatus(204);
    },
  );

  catalog.addTool({
    name: 'get_pair',
    description: 'Fetches two items.',
    inputSchema: z.object({ ids: z.array(z.string()).length(2) }),
    async handler({ ids }, { request }) {
      const responses = ids.map((id) => request({ path: '/items/:id', params: { id } }));
      return { items: (await Promise.all(responses)).map(({ json }) => json) };
    },
  });

  catalog.addResource({
    uri: 'pages://{id}',
    name: 'page',
    description: 'A page.',
    handler: ({ id }, { principal }) => yieldToEventLoop(`${id} for ${principal.subject}`),
  });

  catalog.addPrompt({
    name: 'review',
    description: 'Asks for a review.',
    inputSchema: z.object({ id: z.string() }),
    complete: { id: (prefix, { principal }) => [`${prefix} for ${principal.subject}`] },
    handler: ({ id }, { principal }) => yieldToEventLoop(`${id} for ${principal.subject}`),
  });
};

exports.annotateTool = annotateTool;
