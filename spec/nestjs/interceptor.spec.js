const { connectApp } = require('./harness');
const { setImmediate } = require('node:timers/promises');
const { getResultText } = require('../support/mcp');
const { EnhancersController, slowGuardState, slowPipeState } = require('./apps/enhancers');

const connect = () => connectApp({ controllers: [EnhancersController] });
const createFile = (filename) => ({ filename, mimeType: 'text/plain', data: btoa('content') });

describe('a call of a controller method', () => {
  test.each([
    ['forbidden', /403/],
    ['conflict', /409[^]*The name is taken/],
    ['crash', /^(?![^]*internal detail)/],
  ])('reports the error response of %s', async (name, expectedText) => {
    const result = await (await connect()).callTool(name);

    expect(result.isError).toBe(true);
    expect(getResultText(result)).toMatch(expectedText);
  });

  test.each([
    ['a guard refuses and a filter', 'guard_filter'],
    ['a pipe refuses and a filter', 'pipe_filter'],
    ['the method throws and a filter', 'throw_filter'],
    ['the method throws and an interceptor', 'recovered'],
    ['the method is pending and an interceptor', 'abandoned'],
    ['the method is skipped and an interceptor', 'cached'],
  ])('fails when %s sends a 2xx', async (_, name) => {
    const result = await (await connect()).callTool(name);

    expect(result.isError).toBe(true);
    expect(getResultText(result)).toMatch(/in place of the handler|The route failed/);
  });

  test.each([
    ['wrapped', { data: { id: 1 } }],
    ['manual', { id: 1 }],
    ['cached_by_design', { id: 0 }],
  ])('succeeds for %s', async (name, expected) => {
    expect((await (await connect()).callTool(name)).structuredContent).toEqual(expected);
  });

  test('does not run the method after timing out in a guard', async () => {
    const result = await (await connect()).callTool('slow_guard');
    slowGuardState.guardResult.resolve(true);
    await setImmediate();

    expect(getResultText(result)).toMatch(/timed out/i);
    expect(slowGuardState.runCount).toBe(0);
  });

  test('does not run the method after timing out in a pipe', async () => {
    const { callTool } = await connect();

    const result = await callTool('slow_pipe');
    slowPipeState.pipeResult.resolve('alice');
    await setImmediate();

    expect(getResultText(result)).toMatch(/timed out/i);
    expect(slowPipeState.runCount).toBe(0);
    expect((await callTool('slow_pipe')).isError).toBeFalsy();
    expect(slowPipeState.runCount).toBe(1);
  });

  test.each([
    ['expose', { expose: ({ path }) => path.startsWith('/undecorated') }],
    [
      'routes',
      {
        routes: [
          { name: 'post_undecorated', path: '/undecorated' },
          { name: 'post_undecorated_by_id', path: '/undecorated/:id' },
        ].map((entry) => ({ ...entry, method: 'POST', description: entry.name })),
      },
    ],
  ])('is traced and has a schema if "%s" selects the method', async (_, endpoint) => {
    const { callTool, schemas } = await connectApp({
      controllers: [EnhancersController],
      endpoint,
    });

    expect(await callTool('post_undecorated')).toMatchObject({ isError: true });
    expect((await callTool('post_undecorated_by_id', { id: 7 })).structuredContent).toEqual({
      id: 7,
    });
    expect(schemas.post_undecorated_by_id.properties.id.type).toBe('integer');
  });

  test('uploads the field of FileInterceptor', async () => {
    const { callTool, schemas } = await connect();

    const result = await callTool('upload_avatar', { image: createFile('a.txt'), caption: 'Me' });

    expect(schemas.upload_avatar.required).toEqual(['image']);
    expect(result.structuredContent).toEqual({ image: 'a.txt: content', caption: 'Me' });
  });

  test('uploads the field of FilesInterceptor', async () => {
    const result = await (await connect()).callTool('upload_scans', { pages: [createFile('a')] });

    expect(result.structuredContent).toEqual({ pages: ['a: content'] });
  });

  test('uploads the fields of FileFieldsInterceptor', async () => {
    const { callTool, schemas } = await connect();

    const result = await callTool('upload_album', { photos: ['a', 'b'].map(createFile) });

    expect(schemas.upload_album.properties).toMatchObject({
      cover: { type: 'object' },
      photos: { type: 'array', maxItems: 3 },
    });
    expect(result.structuredContent).toEqual({ photos: ['a: content', 'b: content'] });
  });
});
