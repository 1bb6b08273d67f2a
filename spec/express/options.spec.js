const express = require('express');
const supertest = require('supertest');
const { checkRouteTable, mcpResource, mcpTool, unlessMcp } = require('../../lib/express');
const { tool } = require('./harness');

describe('route options', () => {
  it.each([
    [{ name: 'has space' }, '"name" must be'],
    [{ description: undefined }, 'mcpTool() for "t": "description" must be'],
    [{ scope: ['a'] }, 'no option "scope"'],
    [{ input: { type: 'object' } }, '"params", "query", "body" or "headers"'],
    [{ method: 'FETCH' }, '"method" must be'],
    [{ path: 'users' }, '"path" must be'],
    [{ path: '/users/(' }, '"path" must be'],
    [{ answeredBy: 'cache' }, '"earlier" or "later"'],
    [{ files: ['a'], encoding: 'json' }, '"multipart"'],
  ])('mcpTool() throws on %j', (options, text) => {
    expect(() => tool('t', options)).toThrow(text);
  });

  it.each([
    [() => mcpTool(), 'takes an object'],
    [() => mcpResource({ name: 'r', description: 'R.' }), '"uri" must be'],
    [
      () => checkRouteTable([{ name: 't', description: 'T.', path: '/' }]),
      'routes[0] for "t": "method"',
    ],
    [() => unlessMcp(undefined), 'takes a middleware'],
  ])('throws during configuration: %s', (configure, text) => {
    expect(configure).toThrow(text);
  });

  it('reports mcpTool mounted as middleware without being called', async () => {
    const app = express().get('/', mcpTool);
    app.use((error, _req, res, _next) => res.json(error.code));
    await supertest(app).get('/').expect('"MCP_NOT_CALLED"');
  });
});
