const { connectApp } = require('./harness');
const { ValidationPipe } = require('@nestjs/common');
const { getResultText } = require('../support/mcp');
const { ParametersController } = require('./apps/parameters');

const UUID = '9b2f0c1e-3a4d-4e5f-8a6b-7c8d9e0f1a2b';
const ORDER = { name: 'Ada', size: 'small', lines: [{ count: 2 }] };

const connect = (pipes = [new ValidationPipe({ transform: true })]) =>
  connectApp({
    controllers: [ParametersController],
    configure: (app) => app.useGlobalPipes(...pipes),
  });

describe('the input schema of a controller method', () => {
  test('has the inherited, nested and documented properties of its DTO', async () => {
    const { schemas, callTool, logger } = await connect();

    expect(schemas.create_order.properties).toMatchObject({
      name: { type: 'string', minLength: 2, description: 'The name on the label.' },
      size: { enum: ['small', 'large'] },
      lines: { type: 'array', items: { properties: { count: { type: 'integer', minimum: 1 } } } },
      comment: { type: 'string' },
    });
    expect(schemas.create_order.required.toSorted()).toEqual(['name', 'size']);
    expect((await callTool('create_order', ORDER)).structuredContent).toEqual(ORDER);
    expect(
      getResultText(await callTool('create_order', { ...ORDER, lines: [{ count: 0 }] })),
    ).toMatch(/Invalid arguments[^]*count/);
    expect(logger.lines).toEqual([]);
  });

  test('follows PartialType', async () => {
    const { schemas, callTool } = await connect();

    const result = await callTool('update_order', { id: 7, size: 'large' });

    expect(schemas.update_order.required).toEqual(['id']);
    expect(schemas.update_order.properties.id.type).toBe('integer');
    expect(result.structuredContent).toEqual({ id: 7, changes: { size: 'large' } });
  });

  test('follows OmitType and the options of ValidationPipe', async () => {
    const { schemas } = await connect([]);

    expect(Object.keys(schemas.create_draft.properties).sort()).toEqual(['name', 'size']);
    expect(schemas.create_draft.required).toBeUndefined();
  });

  test('has the properties of a query DTO, and delivers an array of one item', async () => {
    const { schemas, callTool } = await connect();

    const result = await callTool('list_orders', { page: 2, tags: ['a'] });

    expect(schemas.list_orders.properties.page.default).toBe(1);
    expect(result.structuredContent).toEqual({ page: 2, tags: ['a'] });
  });

  test('follows the Parse and DefaultValue pipes', async () => {
    const { schemas, callTool } = await connect([]);
    const since = '2027-01-02T03:04:05.000Z';
    const args = { key: UUID, ratio: 0.5, exact: false, size: 'small', since, ids: [1], text: 'a' };

    expect(schemas.search.properties).toMatchObject({
      key: { type: 'string', format: 'uuid' },
      limit: { type: 'integer', default: 20 },
      ratio: { type: 'number', description: 'From 0 to 1.' },
      exact: { type: 'boolean' },
      size: { enum: ['small', 'large'] },
      since: { type: 'string', format: 'date-time' },
      ids: { type: 'array', items: { type: 'number' } },
      text: { type: 'string' },
    });
    expect(schemas.search.required).toEqual(['key', 'ratio', 'size', 'ids']);
    expect((await callTool('search', args)).structuredContent).toEqual({ ...args, limit: 20 });
  });

  test('has an array body as the argument "body"', async () => {
    const { callTool } = await connect();

    const result = await callTool('add_lines', { body: [{ count: 1 }] });

    expect(result.structuredContent).toEqual({ lines: [{ count: 1 }] });
    expect(getResultText(await callTool('add_lines', { body: [{}] }))).toMatch(/Invalid arguments/);
  });

  test('follows Standard Schema parameters', async () => {
    const { schemas, callTool } = await connect([]);

    const result = await callTool('add_note', { id: 3, text: 'a' });

    expect(schemas.add_note.properties).toMatchObject({
      id: { type: 'integer' },
      text: { minLength: 1 },
    });
    expect(result.structuredContent).toEqual({ id: 3, note: { text: 'a' } });
  });

  test('is open for an untyped body, and ignores the result type of a custom pipe', async () => {
    const { callTool } = await connect([]);

    const result = await callTool('add_event', { owner: 'ada', kind: 'login' });

    expect(result.structuredContent).toEqual({ owner: 3, event: { kind: 'login' } });
  });
});
