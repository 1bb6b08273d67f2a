const { EXPRESS } = require('../support/express');
const { echo, expose, tool } = require('./harness');

const EXPRESS_4 = EXPRESS.filter(([name]) => name.startsWith('Express 4'));

describe.each(EXPRESS_4)('a parameter constraint on %s', (_, express) => {
  it.each([
    ['\\d+', '^\\d+$', '12'],
    ['new|old', '^(?:new|old)$', 'old'],
    ['[0-9a-f]{4}', '^[0-9a-fA-F]{4}$', 'Ab12'],
    ['[a-zA-Z_-]+', '^[a-zA-Z_-]+$', 'Ab-_'],
    ['[xy\\d]', '^[xXyY\\d]$', 'Y'],
    ['\\d\\_', undefined, '1_'],
  ])('lists :id(%s) with the pattern %s', async (constraint, expectedPattern, id) => {
    const mcp = expose(express().get(`/x/:id(${constraint})`, tool('t'), echo));
    const [operation] = mcp.routes.listOperations().operations;
    expect(operation.getInput().schema.properties.id).toEqual({
      type: 'string',
      pattern: expectedPattern,
    });
    expect((await mcp.call('t', { id })).params).toEqual({ id });
  });
});
