const { Readable } = require('node:stream');
const { gzipSync } = require('node:zlib');
const { mcpResource } = require('express-mcp-endpoint');
const { annotateTool } = require('./operations');

const MAX_RESPONSE_BYTES = 8 * 1024 * 1024;
const MAX_BINARY_BYTES = 3_750_000;
const CHUNK_BYTES = 64 * 1024;

function createRows() {
  const row = JSON.stringify({ id: 1, title: 'A row of a long report', tags: ['new', 'sale'] });
  const rowCount = Math.floor(MAX_RESPONSE_BYTES / (row.length + 1)) - 1;
  return Buffer.from(`[${Array(rowCount).fill(row).join()}]`);
}

function* splitIntoChunks(bytes) {
  for (let start = 0; start < bytes.length; start += CHUNK_BYTES) {
    yield bytes.subarray(start, start + CHUNK_BYTES);
  }
}

/** Adds routes whose responses have the largest size that the default limits allow. */
exports.addLargeResponses = (app) => {
  const rows = createRows();
  const compressedRows = gzipSync(rows);
  const file = Buffer.alloc(MAX_RESPONSE_BYTES, 1);
  const sendFile = (req, res) => res.type('pdf').end(file);

  app.get('/large/rows', annotateTool('get_rows'), (req, res) => res.type('json').end(rows));
  app.get('/large/stream', annotateTool('get_streamed_rows'), (req, res) => {
    Readable.from(splitIntoChunks(rows)).pipe(res.type('json'));
  });
  app.get('/large/gzip', annotateTool('get_compressed_rows'), (req, res) => {
    res.type('json').set('content-encoding', 'gzip').end(compressedRows);
  });
  app.get('/large/image', annotateTool('get_image'), (req, res) => {
    res.type('png').end(file.subarray(0, MAX_BINARY_BYTES));
  });
  app.get(
    '/large/file',
    annotateTool('get_file'),
    mcpResource({ uri: 'files://large', name: 'file', description: 'A file.' }),
    sendFile,
  );
  app.post('/large/file', annotateTool('create_file'), (req, res) =>
    sendFile(req, res.status(201)),
  );
};
