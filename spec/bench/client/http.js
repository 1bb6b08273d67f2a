const { once } = require('node:events');
const net = require('node:net');
const { HOST } = require('../contenders/listen');
const { requireFromProject } = require('../project');

const { HTTPParser } = requireFromProject('http-parser-js');

/**
 * Opens a keep-alive connection for one request at a time. Node's HTTP client uses more CPU than
 * the plain route does, and would compete with the server for cores.
 */
async function connectHttp(port) {
  const socket = net.connect({ host: HOST, port, noDelay: true });
  await once(socket, 'connect');
  const parser = new HTTPParser(HTTPParser.RESPONSE);
  let pending, head, chunks;

  parser[HTTPParser.kOnHeadersComplete] = (info) => {
    head = info;
    chunks = [];
  };
  parser[HTTPParser.kOnBody] = (chunk, start, length) => {
    chunks.push(chunk.subarray(start, start + length));
  };
  parser[HTTPParser.kOnMessageComplete] = () => {
    const text = Buffer.concat(chunks).toString();
    pending.resolve({ status: head.statusCode, rawHeaders: head.headers, text });
  };
  socket.on('data', (data) => {
    const parseResult = parser.execute(data);
    if (parseResult instanceof Error) socket.destroy(parseResult);
  });
  socket.on('error', (error) => pending?.reject(error));
  socket.on('close', () => pending?.reject(new Error('The server closed the connection.')));

  return {
    /** `headers` is text, each line with its CRLF. With a `body`, the request is a JSON POST. */
    request: (path, headers = '', body) =>
      new Promise((resolve, reject) => {
        pending = { resolve, reject };
        const requestHead = `${path} HTTP/1.1\r\nhost: ${HOST}:${port}\r\n${headers}`;
        if (body === undefined) return void socket.write(`GET ${requestHead}\r\n`);
        const length = `content-length: ${Buffer.byteLength(body)}`;
        socket.write(
          `POST ${requestHead}content-type: application/json\r\n${length}\r\n\r\n${body}`,
        );
      }),
    close: () => socket.destroy(),
  };
}

module.exports = { connectHttp };
