const { rawResult } = require('express-mcp-endpoint');
const { SECRET } = require('../harness/leaks');
const { annotateTool } = require('./operations');

function throwSecret() {
  throw new Error(SECRET);
}

function addCycle(value) {
  return Object.assign(value, { self: value });
}

const THROWN_VALUES = {
  error: () => new Error(SECRET),
  text: () => SECRET,
  undefined: () => undefined,
  symbol: () => Symbol(SECRET),
  nullPrototype: () => Object.create(null),
  circular: () => addCycle(new Error(SECRET)),
  aggregate: () => new AggregateError([new Error(SECRET)], SECRET, { cause: new Error(SECRET) }),
  // What an app's own MCP client throws.
  protocol: () => new (require('@modelcontextprotocol/server').ProtocolError)(-32603, SECRET),
  unprintable: () => ({ [Symbol.for('nodejs.util.inspect.custom')]: throwSecret }),
};

const UNSERIALIZABLE_VALUES = {
  bigint: () => ({ count: 1n }),
  circular: () => addCycle({}),
  toJSON: () => ({ value: { toJSON: throwSecret } }),
};

/** Throws or rejects if `subject` is `<hook>.<mode>.<value>`, such as `allow.rejects.text`. */
function injectFault(hook, { subject }) {
  const [targetHook, mode, valueName] = subject.split('.');
  if (targetHook !== hook) return undefined;
  if (mode === 'rejects') return Promise.reject(THROWN_VALUES[valueName]());
  throw THROWN_VALUES[valueName]();
}

function addFailingOperations(app, catalog) {
  const description = 'Fails.';
  const createFailingHandler = (hook) => (args, call) => injectFault(hook, call.principal);
  const allow = (principal) => injectFault('allow', principal) ?? true;
  const confirm = ({ subject }) => injectFault('confirm', { subject });
  const mapResponse = ({ json }) => injectFault('mapResponse', json);
  const redirects = (location) => injectFault('redirects', { subject: location.slice(1) });
  const sendSubject = (req, res) => res.json({ subject: req.user });

  app.get('/allow', annotateTool('allow', { allow }), sendSubject);
  app.get('/confirm', annotateTool('confirm', { confirm }), sendSubject);
  app.get('/map', annotateTool('mapResponse', { mapResponse }), sendSubject);
  app.get('/redirect', annotateTool('redirects', { redirects }), (req, res) =>
    res.redirect(`/${req.user}`),
  );
  app.get('/route', annotateTool('route'), async (req) =>
    injectFault('route', { subject: req.user }),
  );
  catalog.addTool({ name: 'tool', description, handler: createFailingHandler('tool') });
  catalog.addResource({
    uri: 'bad://one',
    name: 'bad',
    description,
    handler: createFailingHandler('resource'),
  });
  catalog.addPrompt({
    name: 'prompt',
    description,
    inputSchema: { type: 'object', properties: { id: { type: 'string' } } },
    complete: { id: createFailingHandler('complete') },
    handler: createFailingHandler('prompt'),
  });

  for (const [name, create] of Object.entries(UNSERIALIZABLE_VALUES)) {
    const createContent = () => ({ type: 'text', text: 'Hello.', _meta: create() });
    const createParams = () => ({ messages: [], maxTokens: 1, metadata: create() });
    const addTool = (prefix, handler) =>
      catalog.addTool({ name: `${prefix}_${name}`, description, handler });
    addTool('value', create);
    addTool('raw', () => rawResult({ content: [createContent()] }));
    addTool('meta', () => rawResult({ content: [], _meta: create() }));
    addTool('ask', (args, { ask }) =>
      ask({ sample: { method: 'sampling/createMessage', params: createParams() } }),
    );
    const handler = () => [{ role: 'user', content: createContent() }];
    catalog.addPrompt({ name: `prompt_${name}`, description, handler });
  }
}

module.exports = {
  THROWN_VALUE_NAMES: Object.keys(THROWN_VALUES),
  UNSERIALIZABLE_VALUE_NAMES: Object.keys(UNSERIALIZABLE_VALUES),
  addFailingOperations,
  injectFault,
};
