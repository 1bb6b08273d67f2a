// Runs in a child process, because OpenTelemetry patches modules and sets globals.
const api = require('@opentelemetry/api');
const { MetricReader } = require('@opentelemetry/sdk-metrics');
const { NodeSDK } = require('@opentelemetry/sdk-node');
const { InMemorySpanExporter, SimpleSpanProcessor } = require('@opentelemetry/sdk-trace');
const { ExpressInstrumentation } = require('@opentelemetry/instrumentation-express');
const { HttpInstrumentation } = require('@opentelemetry/instrumentation-http');

const { token, telemetry, sessions } = JSON.parse(process.argv[2]);

const exporter = new InMemorySpanExporter();
const reader = new (class extends MetricReader {
  async onForceFlush() {}
  async onShutdown() {}
})();

function startTelemetry(instrumentations = []) {
  new NodeSDK({
    autoDetectResources: false,
    spanProcessors: [new SimpleSpanProcessor({ exporter })],
    metricReaders: [reader],
    logRecordProcessors: [],
    instrumentations,
  }).start();
}

if (telemetry === 'full') startTelemetry([new HttpInstrumentation(), new ExpressInstrumentation()]);
if (telemetry === 'bare') startTelemetry();

const express = require('express');
const mcp = require('express-mcp-endpoint');

const tool = (name) => mcp.mcpTool({ name, description: 'For tracing.' });

function showOrder(req, res) {
  api.trace.getTracer('shop').startSpan('load order').end();
  res.json(req.params);
}

const orders = express.Router({ mergeParams: true });
orders.get(
  '/:id',
  tool('get_order'),
  mcp.mcpResource({ uri: 'shop://{shop}/orders/{id}', name: 'order', description: 'An order.' }),
  showOrder,
);

const admin = express();
admin.get('/orders/:id', tool('audit_order'), showOrder);

const reviewOrder = mcp.definePrompt({
  name: 'review_order',
  description: 'Quotes an order.',
  handler: async (args, { request }) =>
    (await request({ path: '/admin/orders/:id', params: { id: '7' } })).body,
});

const logger = { debug() {}, info() {}, warn: console.warn, error() {} };
const app = express();
app.use(mcp.mcpAuth({ token }), mcp.mcpEndpoint({ prompts: [reviewOrder], sessions, logger }));
app.use('/shops/:shop', express.Router({ mergeParams: true }).use('/orders', orders));
app.use('/admin', admin);
app.get(
  '/headers',
  tool('show_headers'),
  ({ headers: { traceparent, tracestate, baggage } }, res) =>
    res.json({ traceparent, tracestate, baggage }),
);
app.get('/broken', tool('break'), (req, res) => res.sendStatus(500));

const COMMANDS = {
  start: () => startTelemetry(),
  spans: () =>
    exporter.getFinishedSpans().map((span) => ({
      ...span.spanContext(),
      name: span.name,
      kind: api.SpanKind[span.kind],
      status: api.SpanStatusCode[span.status.code],
      parentId: span.parentSpanContext?.spanId,
      links: span.links.map(({ context }) => context.spanId),
      attributes: span.attributes,
    })),
  async durations() {
    const { scopeMetrics } = (await reader.collect()).resourceMetrics;
    return scopeMetrics
      .flatMap((scope) => scope.metrics)
      .find(({ descriptor }) => descriptor.name === 'mcp.server.operation.duration');
  },
};

process.on('message', async (command) => process.send((await COMMANDS[command]()) ?? null));
process.once('disconnect', () => process.exit());
const server = app.listen(0, '127.0.0.1', () => process.send(server.address().port));
