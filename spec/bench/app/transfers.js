const { Readable, pipeline } = require('node:stream');
const { requireFromProject } = require('../project');
const { createBinary, memoize } = require('./data');

const multer = requireFromProject('multer');

const CHUNK = Buffer.alloc(64 * 1024, 'x');
/** Bounds the endless route far above `maxResponseBytes`, so that a bug cannot exhaust memory. */
const MAX_CHUNKS = 4096;

const getCachedBinary = memoize(createBinary);
let streamState;

function sendEndless(req, res) {
  streamState = { bytes: 0, closed: false };
  function* generateChunks() {
    for (let count = 0; count < MAX_CHUNKS; count++) {
      streamState.bytes += CHUNK.length;
      yield CHUNK;
    }
  }
  pipeline(Readable.from(generateChunks(), { objectMode: false }), res.type('text'), () => {
    streamState.closed = true;
  });
}

/** Operations that only this library serves. */
module.exports = [
  {
    tool: { name: 'get_image', description: 'Fetch an image of the given size in bytes.' },
    method: 'get',
    path: '/images/:bytes',
    handler: (req, res) => res.type('png').send(getCachedBinary(Number(req.params.bytes))),
  },
  {
    tool: { name: 'upload', description: 'Upload one file.', files: ['file'] },
    method: 'post',
    path: '/uploads',
    validators: [multer().single('file')],
    handler: ({ file }, res) =>
      res.json({ bytes: file.size, intact: file.buffer.equals(getCachedBinary(file.size)) }),
  },
  {
    tool: { name: 'get_endless', description: 'Fetch a text that never ends.' },
    method: 'get',
    path: '/endless',
    handler: sendEndless,
  },
  {
    tool: {
      name: 'get_stream_state',
      description: 'Return the byte count and state of the endless stream.',
    },
    method: 'get',
    path: '/stream-state',
    handler: (req, res) => res.json(streamState),
  },
];
