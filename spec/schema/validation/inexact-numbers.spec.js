const { Readable } = require('node:stream');
const { mcpTool } = require('express-mcp-endpoint');
const { findEndpoint } = require('../../../lib/endpoint');
const { createProject, REQUIRE_SOURCE } = require('../../cli/temporary-project');
const { EXPRESS } = require('../../support/express');
const { getResultText, serve } = require('../../support/mcp');

const INEXACT = '1234567890.123456789012';
const REFUSAL = 'has more digits than a JSON number holds: send it as a string';
const INPUT = { body: { type: 'object', properties: { amount: {} } } };

const createCallText = (amount, { id = 1, meta = '{}' } = {}) =>
  `{"jsonrpc":"2.0","id":${id},"method":"tools/call",` +
  `"params":{"name":"pay","arguments":{"amount":${amount}},"_meta":${meta}}}`;

describe.each(EXPRESS)('%s', (_, express) => {
  let server;
  let amounts;
  beforeEach(() => (amounts = []));
  beforeAll(async () => {
    server = await serve({
      framework: express,
      routes(app) {
        const tool = mcpTool({ name: 'pay', description: 'Pay an amount.', input: INPUT });
        app.post('/pay', tool, express.json(), (req, res) => {
          amounts.push(req.body.amount);
          res.json({ paid: true });
        });
      },
    });
  });

  const sendOverHttp = async (text) => (await server.post(text)).body;
  async function sendOverStdio(text) {
    let response;
    const write = (line, onFlush) => (line ? (response = JSON.parse(line)) : onFlush());
    const input = Readable.from([`${text}\n`]);
    await findEndpoint(server.app).serveStreams(input, { write, on() {} });
    return response;
  }

  describe.each([
    ['HTTP', sendOverHttp],
    ['stdio', sendOverStdio],
  ])('over %s', (_, send) => {
    it.each([
      [INEXACT, 'amount'],
      ['1e-400', 'amount'],
      [`{"parts":[1,-${INEXACT}]}`, 'amount.parts[1]'],
    ])('refuses %s', async (amount, path) => {
      const { result } = await send(createCallText(amount));
      expect(getResultText(result)).toContain(`"${path}" ${REFUSAL}`);
      expect(amounts).toEqual([]);
    });

    it.each(['0.30000000000000004', '0.1000000000000000000000', `"${INEXACT}"`])(
      'delivers %s, whatever numbers are outside the arguments',
      async (amount) => {
        await send(createCallText(amount, { meta: `{"example.com/time":${INEXACT}}` }));
        expect(amounts).toEqual([JSON.parse(amount)]);
      },
    );
  });

  it('refuses only that call of a batch', async () => {
    await sendOverHttp(`[${createCallText(INEXACT)},${createCallText('2.5', { id: 2 })}]`);
    expect(amounts).toEqual([2.5]);
  });
});

it('refuses an inexact number given to `call`', async () => {
  const { runCli } = createProject({
    'app.js': `${REQUIRE_SOURCE}
      const app = (module.exports = express());
      const tool = mcpTool({ name: 'pay', description: 'Pay.', input: ${JSON.stringify(INPUT)} });
      app.use(mcpAuth(), mcpEndpoint());
      app.post('/pay', tool, express.json(), (req, res) => res.json(req.body));`,
  });
  const { code, stdout, stderr } = await runCli(['call', 'app.js', 'pay', `{"amount":${INEXACT}}`]);
  expect(code).toBe(1);
  expect(stdout + stderr).toContain(REFUSAL);
});
