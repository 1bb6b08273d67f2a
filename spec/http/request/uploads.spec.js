const busboy = require('busboy');
const multer = require('multer');
const { EXPRESS } = require('../../support/express');
const { expose, tool, toolError } = require('../../express/harness');

const BYTES = Buffer.from(Array.from({ length: 256 }, (_, index) => index));
const data = BYTES.toString('base64');
const createFile = (overrides) => ({
  filename: 'a.png',
  mimeType: 'image/png',
  data,
  ...overrides,
});

describe.each(EXPRESS)('uploads on %s', (_, express) => {
  const app = express().use(express.json());
  app.post(
    '/multer',
    tool('multer', { files: ['avatar', 'photos'] }),
    multer().any(),
    (req, res) => {
      const files = req.files.map((it) => ({
        field: it.fieldname,
        filename: it.originalname,
        mimeType: it.mimetype,
        data: it.buffer.toString('base64'),
      }));
      res.json({ files, body: req.body });
    },
  );
  app.post('/busboy', tool('busboy', { files: ['avatar'] }), (req, res) => {
    const parts = [];
    const parser = busboy({ headers: req.headers });
    parser.on('field', (name, value) => parts.push([name, value]));
    parser.on(
      'file',
      (name, stream, { filename }) => parts.push([name, filename]) && stream.resume(),
    );
    req.pipe(parser).on('close', () => res.json(parts));
  });
  const mcp = expose(app);

  it('sends single and multiple files with other fields', async () => {
    const body = { title: 'é\r\n--x', tags: ['a', 'b'], lone: ['a'], meta: { rows: [{ n: '1' }] } };
    const photos = [createFile({ filename: '1.png' }), createFile({ data: '' })];
    expect(await mcp.call('multer', { avatar: createFile(), photos, ...body })).toEqual({
      body,
      files: [
        { field: 'avatar', ...createFile() },
        ...photos.map((it) => ({ field: 'photos', ...it })),
      ],
    });
  });

  it('sends a form without files, including an empty form', async () => {
    expect(await mcp.call('multer', { n: 1 })).toEqual({ files: [], body: { n: '1' } });
    expect(await mcp.call('multer')).toEqual({ files: [], body: {} });
  });

  it.each(['résumé (1) 日本.pdf', '50%.txt', 'a"; name="admin', 'a\r\nContent-Type: x\r\n\r\nb'])(
    'preserves the filename %j',
    async (filename) => {
      const args = { avatar: createFile({ filename }), 'a"; filename="b\\': 'c' };
      expect(await mcp.call('busboy', args)).toEqual([
        ['a"; filename="b\\', 'c'],
        ['avatar', filename],
      ]);
      expect((await mcp.call('multer', args)).files[0].filename).toBe(filename);
    },
  );

  it.each([
    ['with line breaks', data.replace(/.{76}/g, '$&\r\n')],
    ['in the URL-safe alphabet', BYTES.toString('base64url')],
    ['without padding', data.replace(/=+$/, '')],
    ['as a data URL', `data:image/png;base64,${data}`],
  ])('decodes base64 %s', async (_, text) => {
    expect((await mcp.call('multer', { avatar: createFile({ data: text }) })).files[0].data).toBe(
      data,
    );
  });

  it.each([
    [{ avatar: createFile({ data: 'not base64!' }) }, /"avatar" .* base64/],
    [{ photos: [createFile(), createFile({ data: 'QUJDR' })] }, /"photos" .* base64/],
    [{ avatar: createFile({ data: 'QQ==QQ==' }) }, /"avatar" .* base64/],
    [{ avatar: createFile({ data: 'hello world' }) }, /"avatar" .* base64/],
    [{ avatar: createFile({ data: 'hello\nworld' }) }, /"avatar" .* base64/],
    [{ avatar: 'a.png' }, /"avatar" must be \{/],
    [{ avatar: createFile({ filename: '../a.png' }) }, /"avatar" .* without directories/],
    [{ avatar: createFile({ mimeType: 'a/b\r\nX: y' }) }, /"avatar" .*mimeType/],
    [{ 'a\r\nb': 'c' }, /name that a form cannot carry/],
    [{ 'role[admin]': 'c' }, /name that a form cannot carry/],
    [{ note: null }, /"note"/],
  ])('rejects invalid input %#', async (args, pattern) => {
    await expect(mcp.prepare('multer', args)).rejects.toMatchObject(toolError(pattern));
  });

  it('transfers a 3 MB file unchanged', async () => {
    const large = Buffer.alloc(3e6, BYTES).toString('base64');
    const { files } = await mcp.call('multer', { avatar: createFile({ data: large }) });
    expect(files[0].data === large).toBe(true);
  });
});
