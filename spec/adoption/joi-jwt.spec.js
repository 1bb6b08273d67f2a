// A JSON API on Express 4: Joi 17 inside a closure, the app's own JWT, and a sanitizer.
const express = require('express417');
const { mcpAuth, mcpEndpoint, mcpTool, withSchema } = require('express-mcp-endpoint');
const { testClient } = require('express-mcp-endpoint/testing');
const Joi = require('joi17');
const { SignJWT, jwtVerify } = require('jose');
const supertest = require('supertest');
const { runCall } = require('../../lib/cli/commands/call');
const { findEndpoint } = require('../../lib/endpoint');
const { listen } = require('../support/listen');
const { memoryLogger } = require('../support/logger');
const { connect, getResultText } = require('../support/mcp');

const SECRET = new TextEncoder().encode('the secret that signs every kind of token');
const signToken = (sub, kind = 'access') =>
  new SignJWT({ sub, kind }).setProtectedHeader({ alg: 'HS256' }).sign(SECRET);
const verifyToken = async (token) => (await jwtVerify(token, SECRET)).payload;
const createHttpError = (status, message) => Object.assign(new Error(message), { status });

const rooms = new Map();
beforeEach(() => {
  rooms.clear();
  rooms.set('R1', { label: 'Attic', seats: 4 });
});

const sanitize = (req, res, next) => {
  const text = JSON.stringify(req.body).replaceAll('<', '&lt;');
  req.body = JSON.parse(text, (key, value) => (key.startsWith('$') ? undefined : value));
  next();
};

const requireManager = async (req, res, next) => {
  const claims = await verifyToken(req.get('authorization')?.slice(7)).catch(() => undefined);
  if (claims?.kind !== 'access') return next(createHttpError(401, 'Log in first'));
  next(claims.sub === 'manager' ? undefined : createHttpError(403, 'Managers only'));
};

const createValidator = (schemas) => (req, res, next) => {
  const { params, query, body } = req;
  const { error, value } = Joi.object(schemas).unknown().validate({ params, query, body });
  if (error) return next(createHttpError(400, error.message));
  Object.assign(req, value);
  next();
};

const roomCode = (code, { message }) => (/^R\d+$/.test(code) ? code : message('No room code'));
const params = Joi.object({ code: Joi.string().custom(roomCode) });
const room = Joi.object({ label: Joi.string().required(), seats: Joi.number().integer().min(1) });
const changes = room.fork('label', (label) => label.optional()).min(1);

function createRoom(req, res) {
  if ([...rooms.values()].some(({ label }) => label === req.body.label)) {
    throw createHttpError(409, 'That label is taken');
  }
  rooms.set(`R${rooms.size + 1}`, req.body);
  res.status(201).json(req.body);
}

function updateRoom(req, res) {
  if (!rooms.has(req.params.code)) throw createHttpError(404, 'No such room');
  res.json(Object.assign(rooms.get(req.params.code), req.body));
}

// These three are the only integration code besides the annotations and the two middlewares.
const authenticate = (token) =>
  verifyToken(token).then((claims) => claims.kind === 'access' && { subject: claims.sub });
const actAs = async ({ subject }) => ({
  headers: { authorization: `Bearer ${await signToken(subject)}` },
});
const validate = (schemas) => withSchema(createValidator(schemas), schemas);

function createApp(identity = { actAs }) {
  const logger = memoryLogger();
  const annotateTool = (name) => mcpTool({ name, description: 'Manage a meeting room.' });
  const router = express.Router();
  router.post('/', annotateTool('add_room'), requireManager, validate({ body: room }), createRoom);
  router.patch(
    '/:code',
    annotateTool('edit_room'),
    requireManager,
    validate({ params, body: changes }),
    updateRoom,
  );
  return express()
    .use(mcpAuth({ authenticate, logger }), mcpEndpoint({ ...identity, logger }))
    .use(express.json(), sanitize)
    .use('/v1/rooms', router)
    .use((error, req, res, _next) => res.status(error.status).json({ message: error.message }));
}

const app = createApp();
const connectOverHttp = async (subject, kind) =>
  connect(`${await listen(createApp())}/mcp`, { token: await signToken(subject, kind) });

describe.each([
  ['over HTTP', connectOverHttp],
  ['locally', (subject) => testClient(app, { subject })],
])('%s', (_, createClient) => {
  const call = async (subject, name, args) =>
    (await createClient(subject)).callTool({ name, arguments: args });

  it('describes every field, a custom validator by name, and the fields of an object rule', async () => {
    const [add, edit] = (await (await createClient('manager')).listTools()).tools;
    expect(add.inputSchema).toMatchObject({
      properties: { label: { type: 'string' }, seats: { type: 'integer', minimum: 1 } },
      required: ['label'],
    });
    expect(edit.inputSchema).toMatchObject({
      properties: { code: { description: 'A custom check ("room code") also applies.' } },
      description: expect.stringMatching(/^For the body \("label", "seats"\): .*at least 1 field/),
    });
  });

  it("writes through the app's sanitizer", async () => {
    await call('manager', 'add_room', { label: '<Loft', seats: '6' });
    expect(rooms.get('R2')).toEqual({ label: '&lt;Loft', seats: 6 });
  });

  it.each([
    ['manager', 'add_room', { label: 'Attic' }, 'That label is taken'],
    ['manager', 'add_room', { seats: 2 }, '"label" is required'],
    ['manager', 'edit_room', { code: 'R9', seats: 2 }, 'No such room'],
    ['manager', 'edit_room', { code: 1, seats: 2 }, 'No room code'],
    ['manager', 'edit_room', { code: 'R1' }, 'at least 1 key'],
    ['guest', 'edit_room', { code: 'R1', seats: 2 }, 'Managers only'],
  ])(
    'reports to a %s the cause when %s fails with %j',
    async (subject, name, args, expectedMessage) => {
      const result = await call(subject, name, args);
      expect([result.isError, getResultText(result)]).toEqual([
        true,
        expect.stringContaining(expectedMessage),
      ]);
      expect([...rooms.values()]).toEqual([{ label: 'Attic', seats: 4 }]);
    },
  );
});

test('a refresh token is rejected', async () => {
  await expect(connectOverHttp('manager', 'refresh')).rejects.toThrow(/401|Unauthorized/);
});

test('non-MCP requests are unaffected', async () => {
  const server = supertest(await listen(app));
  const token = await signToken('manager');
  await server.post('/v1/rooms').send({ label: 'Loft' }).expect(401);
  await server
    .post('/v1/rooms')
    .auth(token, { type: 'bearer' })
    .send({ label: 'Loft' })
    .expect(201);
});

test.each([
  [{ forwardHeaders: ['Authorization'] }, true],
  [{ forwardHeaders: ['authorization'], actAs }, false],
])(
  'the command line warns only if %j provides no local identity',
  async (identity, expectsWarning) => {
    const localApp = createApp(identity);
    const stderr = jest.spyOn(process.stderr, 'write').mockReturnValue(true);
    const commandLine = {
      operands: ['add_room', '{"label":"Loft"}'],
      principal: { subject: 'manager' },
    };
    const { failed } = await runCall(
      { app: localApp, endpoint: findEndpoint(localApp) },
      commandLine,
    );
    const output = stderr.mock.calls.join('');
    stderr.mockRestore();
    expect([Boolean(failed), output.includes('MCP_NO_LOCAL_IDENTITY')]).toEqual([
      expectsWarning,
      expectsWarning,
    ]);
  },
);
