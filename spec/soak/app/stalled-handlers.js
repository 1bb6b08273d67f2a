const { setImmediate: yieldToEventLoop } = require('node:timers/promises');
const { getMcpCall } = require('express-mcp-endpoint');
const { counters } = require('./metrics');
const { annotateTool } = require('./operations');

const FLOOD = { reports: 2500, text: 'x'.repeat(8000) };
const pendingFloodResponses = [];

function stall({ signal, progress }) {
  counters.stalled++;
  progress(1);
  if (signal.aborted) counters.aborted++;
  else signal.addEventListener('abort', () => counters.aborted++);
}

const ROUTES = {
  silent: () => {},
  partial: (req, res) => res.type('json').write('{"items":['),
  // Responds only after the connection has closed.
  late: (req, res) => res.once('close', () => res.json({ late: true })),
  trickle(req, res) {
    const timer = setInterval(() => res.write(' '), 20);
    res.type('json').once('close', () => clearInterval(timer));
  },
};

const HANDLERS = {
  handler: (args, call) => new Promise(() => stall(call)),
  composed: (args, call) => call.request({ method: 'POST', path: '/wait/silent' }),
};

/** Adds tools that never complete: `hang_*` time out after 250 ms, and `wait_*` do not time out. */
exports.addStalledHandlers = (app, catalog) => {
  for (const [prefix, timeoutMs] of [['wait'], ['hang', 250]]) {
    for (const [name, handle] of Object.entries(ROUTES)) {
      app.post(
        `/${prefix}/${name}`,
        annotateTool(`${prefix}_${name}`, { timeoutMs }),
        (req, res) => {
          stall(getMcpCall(req));
          handle(req, res);
        },
      );
    }
    for (const [name, handler] of Object.entries(HANDLERS)) {
      catalog.addTool({ name: `${prefix}_${name}`, description: 'Stalls.', timeoutMs, handler });
    }
  }

  app.post('/flood', annotateTool('flood'), async (req, res) => {
    const { progress, log } = getMcpCall(req);
    for (let progressValue = 0; progressValue < FLOOD.reports; progressValue++) {
      progress(progressValue, FLOOD.reports, FLOOD.text);
      log('info', 'Still working.');
      await yieldToEventLoop();
    }
    counters.flooded++;
    pendingFloodResponses.push(() => res.json({ user: req.user }));
  });
};

exports.finishFloods = () => pendingFloodResponses.splice(0).forEach((finish) => finish());
exports.FLOOD_BYTES = FLOOD.reports * FLOOD.text.length;
exports.STALLED_HANDLER_NAMES = [...Object.keys(ROUTES), ...Object.keys(HANDLERS)];
