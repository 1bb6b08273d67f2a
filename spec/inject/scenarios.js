const fs = require('node:fs');
const { Readable, pipeline } = require('node:stream');
const { gzipSync } = require('node:zlib');
const compression = require('compression');
const cookieParser = require('cookie-parser');
const cors = require('cors');
const { rateLimit } = require('express-rate-limit');
const session = require('express-session');
const helmet = require('helmet');
const morgan = require('morgan');
const multer = require('multer');
const { Passport } = require('passport');
const LocalStrategy = require('passport-local');

const LARGE_TEXT = 'é0123456789\n'.repeat(80_000);
const FORM_TYPE = 'application/x-www-form-urlencoded';

const createPost = (type, body, headers) => ({
  method: 'POST',
  headers: { 'content-type': type, ...headers },
  body,
});
const createJsonPost = (body, headers) => createPost('application/json', body, headers);
const createCookieRequest = (previous) => ({
  headers: { cookie: previous.headers['set-cookie'][0] },
});
const echoBody = (req, res) => res.json({ body: req.body });

function createSessionMiddleware() {
  let count = 0;
  const genid = () => `session-${++count}`;
  return session({ secret: 'secret', resave: false, saveUninitialized: false, genid });
}

/**
 * `mount(app, { express, observe, disconnect })` configures an app: `observe` records values to
 * compare, and `disconnect` aborts the request. `requests` are sent in order; a function receives
 * the previous response. `expectedStatuses` prevents two identical failures from passing as a match.
 */
module.exports = {
  'the JSON parser': {
    mount: (app, { express }) => app.use(express.json({ limit: '2mb' }), echoBody),
    requests: [
      createJsonPost('{"title":"é 😀"}'),
      createJsonPost(JSON.stringify([LARGE_TEXT])),
      createJsonPost(gzipSync('{"zipped":true}'), { 'content-encoding': 'gzip' }),
      createJsonPost(''),
      createJsonPost('{"broken'),
      createJsonPost(JSON.stringify([LARGE_TEXT, LARGE_TEXT, LARGE_TEXT])),
    ],
    expectedStatuses: [200, 200, 200, 200, 400, 413],
  },
  'the form parser': {
    mount: (app, { express }) => app.use(express.urlencoded({ extended: true }), echoBody),
    requests: [createPost(FORM_TYPE, 'a[b]=1&c=%C3%A9+x')],
    expectedStatuses: [200],
  },
  'a parser behind slow middleware': {
    mount: (app, { express }) =>
      app.use(
        (req, res, next) => setTimeout(() => next(), 5),
        express.text({ limit: '2mb' }),
        echoBody,
      ),
    requests: [createPost('text/plain', 'short'), createPost('text/plain', LARGE_TEXT)],
    expectedStatuses: [200, 200],
  },
  multer: {
    mount: (app) => app.use(multer().single('file'), (req, res) => res.send(req.file.buffer)),
    requests: [
      createPost(
        'multipart/form-data; boundary=B',
        `--B\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n${LARGE_TEXT}\r\n--B--`,
      ),
    ],
    expectedStatuses: [200],
  },
  compression: {
    mount: (app) => app.use(compression(), (req, res) => res.type('text').send(LARGE_TEXT)),
    requests: [{ headers: { 'accept-encoding': 'gzip' } }, {}],
    expectedStatuses: [200, 200],
  },
  'cookie-parser': {
    mount: (app) =>
      app.use(cookieParser('secret'), (req, res) => {
        res.cookie('signed', 'é', { signed: true }).cookie('plain', '1');
        res.json([req.cookies, req.signedCookies]);
      }),
    requests: [{ headers: { cookie: 'a=1; b=2' } }, createCookieRequest],
    expectedStatuses: [200, 200],
  },
  'express-session': {
    mount: (app) =>
      app.use(createSessionMiddleware(), (req, res) => {
        req.session.visits = (req.session.visits ?? 0) + 1;
        res.json(req.session.visits);
      }),
    requests: [{}, createCookieRequest],
    expectedStatuses: [200, 200],
  },
  passport: {
    mount(app, { express }) {
      const passport = new Passport();
      passport.use(new LocalStrategy((name, key, done) => done(null, key === 'right' && { name })));
      passport.serializeUser((user, done) => done(null, user.name));
      passport.deserializeUser((name, done) => done(null, { name }));
      app.use(
        express.urlencoded({ extended: false }),
        createSessionMiddleware(),
        passport.session(),
      );
      app.post('/', passport.authenticate('local', { successRedirect: '/' }));
      app.get('/', (req, res) => res.status(req.user ? 200 : 403).json(req.user));
    },
    requests: [
      {},
      createPost(FORM_TYPE, 'username=editor&password=wrong'),
      createPost(FORM_TYPE, 'username=editor&password=right'),
      createCookieRequest,
    ],
    expectedStatuses: [403, 401, 302, 200],
  },
  helmet: {
    mount: (app) => app.use(helmet(), echoBody),
    requests: [{}],
    expectedStatuses: [200],
  },
  cors: {
    mount: (app) => app.use(cors({ origin: true, credentials: true }), echoBody),
    requests: ['GET', 'OPTIONS'].map((method) => ({
      method,
      headers: { origin: 'https://app.test', 'access-control-request-method': 'PUT' },
    })),
    expectedStatuses: [200, 204],
  },
  morgan: {
    mount(app, { observe }) {
      const format = ':remote-addr :method :url HTTP/:http-version :status :res[content-length]';
      app.use(morgan(format, { stream: { write: observe } }), echoBody);
    },
    requests: [{ url: '/posts?q=a%20b' }],
    expectedStatuses: [200],
  },
  'express-rate-limit with trust proxy': {
    mount(app) {
      app.set('trust proxy', 1);
      app.use(rateLimit({ limit: 1, windowMs: 60_000 }), (req, res) => res.json([req.ip, req.ips]));
    },
    requests: ['203.0.113.1', '203.0.113.1', '203.0.113.2'].map((ip) => ({
      headers: { 'x-forwarded-for': ip },
    })),
    expectedStatuses: [200, 429, 200],
  },
  sendFile: {
    mount: (app) => app.use((req, res) => res.sendFile(__filename, { dotfiles: 'allow' })),
    requests: [
      {},
      (previous) => ({ headers: { 'if-none-match': previous.headers.etag } }),
      { headers: { range: 'bytes=10-19' } },
      { method: 'HEAD' },
    ],
    expectedStatuses: [200, 304, 206, 200],
  },
  'piped streams': {
    mount(app) {
      app.get('/file', (req, res) => fs.createReadStream(__filename).pipe(res));
      app.get('/large', (req, res) =>
        pipeline(Readable.from([LARGE_TEXT, LARGE_TEXT]), res, () => {}),
      );
      app.post('/', (req, res) => req.pipe(res));
    },
    requests: [{ url: '/file' }, { url: '/large' }, createPost('text/plain', LARGE_TEXT)],
    expectedStatuses: [200, 200, 200],
  },
  "the app's view of the request": {
    mount: (app, { observe }) =>
      app.use((req, res) => {
        const { headers, httpVersion, ip, protocol, hostname, originalUrl } = req;
        const { remoteFamily, readable, writable, encrypted } = req.socket;
        observe({ ...headers }, { httpVersion, ip, protocol, hostname, originalUrl });
        observe({ remoteFamily, readable, writable, encrypted, keepsAlive: res.shouldKeepAlive });
        res.end();
      }),
    requests: [
      { url: '/a%2Fb?c=%C3%A9', headers: { 'x-name': 'é' } },
      { method: 'POST' },
      { method: 'DELETE' },
    ],
    expectedStatuses: [200, 200, 200],
  },
  'extended prototypes and a sub-app': {
    mount(app, { express, observe }) {
      const admin = express();
      app.request.area = 'site';
      admin.request.area = 'admin';
      app.response.sendArea = function () {
        this.json([this.req.area, this.req.constructor.name, this.constructor.name]);
      };
      admin.use((req, res, next) => next(void observe(req.area)));
      admin.get('/own', (req, res) => res.sendArea());
      app.use('/admin', admin).use((req, res) => res.sendArea());
    },
    requests: [{}, { url: '/admin/own' }, { url: '/admin/other' }],
    expectedStatuses: [200, 200, 200],
  },
  'duplicate and unusual response headers': {
    mount: (app) =>
      app.use((req, res) => {
        for (const name of ['link', 'location', 'cookie', 'set-cookie', 'constructor']) {
          res.setHeader(name, ['a', 'b']);
        }
        res.set({ 'x-empty': '', 'x-padded': ' \ta b ', 'x-name': 'voilà' }).end('text');
      }),
    requests: [{}],
    expectedStatuses: [200],
  },
  'responses with no body': {
    mount: (app) => app.all('/:status', (req, res) => res.status(+req.params.status).json([1])),
    requests: [{ url: '/204' }, { url: '/304' }, { url: '/200', method: 'HEAD' }, { url: '/' }],
    expectedStatuses: [204, 304, 200, 404],
  },
  'interim responses and trailers': {
    mount: (app) =>
      app.use((req, res) => {
        res.writeProcessing();
        res.writeEarlyHints({ link: '</style.css>; rel=preload; as=style' });
        res.set('trailer', 'x-sum').write('text');
        res.addTrailers({ 'x-sum': '1' });
        res.end();
      }),
    requests: [{}],
    expectedStatuses: [200],
  },
  'a body delimited by connection close': {
    mount: (app) =>
      app.use((req, res) => {
        res.removeHeader('transfer-encoding');
        res.set('connection', 'close').write('first ');
        setTimeout(() => res.end('last'), 2);
      }),
    requests: [{}],
    expectedStatuses: [200],
  },
  'a response that leaves the request body unread': {
    mount: (app) => app.use((req, res) => res.sendStatus(403)),
    requests: [createJsonPost('{}')],
    expectedStatuses: [403],
  },
  'a client disconnect': {
    mount(app, { express, disconnect }) {
      app.get('/before', () => disconnect());
      app.get('/during', (req, res) => res.write('first', disconnect));
      app.post('/', express.json(), () => setTimeout(() => disconnect(), 2));
    },
    requests: [{ url: '/before' }, { url: '/during' }, createJsonPost('{}')],
    expectedStatuses: ['failed', 'failed', 'failed'],
  },
  'errors after the headers': {
    mount(app) {
      app.get('/next', (req, res, next) => res.write('first', () => next(new Error('late'))));
      app.get('/destroy', (req, res) => res.write('first', () => res.destroy(new Error('late'))));
      app.get('/length', (req, res) =>
        res.set('content-length', 9).write('a', () => res.destroy()),
      );
    },
    requests: [{ url: '/next' }, { url: '/destroy' }, { url: '/length' }],
    expectedStatuses: ['failed', 'failed', 'failed'],
  },
  "the app's own timeouts": {
    mount(app) {
      app.get('/handled', (req, res) => res.setTimeout(5, () => res.sendStatus(503)));
      app.get('/unhandled', (req) => req.setTimeout(5));
    },
    requests: [{ url: '/handled' }, { url: '/unhandled' }],
    expectedStatuses: [503, 'failed'],
  },
};
