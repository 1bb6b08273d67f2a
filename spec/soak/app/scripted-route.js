const { annotateTool } = require('./operations');

const TERMINATORS = {
  end: (res, bytes) => res.end(bytes),
  chunks(res, bytes) {
    res.write(bytes.subarray(0, 7));
    setImmediate(() => res.end(bytes.subarray(7)));
  },
  truncate: (res, bytes) => res.write(bytes, () => res.destroy()),
  reset: (res) => res.socket.destroy(),
};

function sendScriptedResponse(req, res) {
  const { status, headers, data, termination } = req.body;
  res.writeHead(status, headers);
  TERMINATORS[termination](res, Buffer.from(data, 'base64'));
}

const TOOL_OPTIONS = {
  plain: {},
  lenient: { html: true, redirects: () => true, exposeHeaders: ['X-Total-Count', 'Link'] },
  mapped: { mapResponse: ({ json, body }) => json ?? body },
  typed: { outputSchema: { type: 'object', properties: { total: { type: 'integer' } } } },
};

/** Adds routes that send the response described by the request body, and an upload route. */
exports.addScriptedRoutes = (app) => {
  for (const [name, options] of Object.entries(TOOL_OPTIONS)) {
    app.post(`/scripted/${name}`, annotateTool(`scripted_${name}`, options), sendScriptedResponse);
  }
  app.post('/uploads', annotateTool('upload', { files: ['file'] }), (req, res) => {
    req.resume().on('end', () => res.sendStatus(204));
  });
};

exports.SCRIPTED_TOOL_NAMES = Object.keys(TOOL_OPTIONS).map((name) => `scripted_${name}`);
