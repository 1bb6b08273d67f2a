const { execFileSync } = require('node:child_process');
const path = require('node:path');
const express = require('express');
const { body, query } = require('express-validator');
const Joi = require('joi17');
const request = require('supertest');
const { z } = require('zod3');
const { checkArguments, withSchema } = require('../../../lib/schema');
const { describeMiddleware } = require('../../../lib/schema/adapters/middleware');
const { deriveRouteInput } = require('./libraries');

const createMiddleware = () => (req, res, next) => next();
const getDescription = (middleware) => describeMiddleware([middleware].flat(), 'POST')[0];
const getPropertyNames = (schema) => Object.keys(schema.properties);

describe('withSchema', () => {
  it.each([
    [
      'an object of request locations',
      { params: undefined, query: { q: Joi.string() }, body: z.object({ b: z.string() }) },
    ],
    [
      'a zod object',
      z.object({
        query: z.object({ q: z.string() }),
        body: z.object({ b: z.string() }).optional(),
      }),
    ],
    [
      'a Joi object',
      Joi.object({
        query: { q: Joi.string() },
        body: { b: Joi.string() },
        headers: { h: Joi.string() },
      }),
    ],
    ['an array of chains', [query('q'), [body('b')], createMiddleware()]],
  ])('accepts %s', (_, schemas) => {
    const {
      query: querySchema,
      body: bodySchema,
      ...rest
    } = getDescription(withSchema(createMiddleware(), schemas));
    expect([getPropertyNames(querySchema), getPropertyNames(bodySchema), rest]).toEqual([
      ['q'],
      ['b'],
      { source: 'withSchema', warnings: [] },
    ]);
  });

  it('returns the middleware itself', () => {
    const middleware = createMiddleware();
    expect(withSchema(middleware, {})).toBe(middleware);
    expect(getDescription(withSchema(createMiddleware(), undefined))).toBeUndefined();
  });

  it('clones a shared middleware, so that each use has its own schemas', async () => {
    const rejectRequest = (req, res) => res.sendStatus(422);
    const copies = ['a', 'b'].map((name) => withSchema(rejectRequest, [body(name)]));
    expect(copies.map((copy) => getPropertyNames(getDescription(copy).body))).toEqual([
      ['a'],
      ['b'],
    ]);
    expect([copies[1].name, copies[1].length]).toEqual(['rejectRequest', 2]);
    await request(express().use(copies[1])).get('/').expect(422);
  });

  it('attaches schemas to an array of middleware without mutating its members', () => {
    const shared = createMiddleware();
    expect(
      getPropertyNames(getDescription(withSchema([createMiddleware(), shared], [body('a')])).body),
    ).toEqual(['a']);
    expect(getDescription(shared)).toBeUndefined();
  });

  it.each([
    ['its arguments swapped', () => withSchema({ body: {} }, createMiddleware())],
    ['a string as schemas', () => withSchema(createMiddleware(), 'post')],
  ])('throws when given %s', (_, callWithSchema) => {
    expect(callWithSchema).toThrow('MCP_BAD_OPTION');
  });

  it('warns about unknown request locations when given a bare body schema', () => {
    const { warnings } = getDescription(
      withSchema(createMiddleware(), z.object({ title: z.string() })),
    );
    expect(warnings).toEqual([expect.stringMatching(/"title".*under params, query or body/)]);
  });

  it('keeps the other locations when one cannot be converted', () => {
    const description = getDescription(
      withSchema(createMiddleware(), { query: new Map(), body: { a: z.string() } }),
    );
    expect(getPropertyNames(description.body)).toEqual(['a']);
    expect(description.warnings).toEqual([expect.stringContaining('the query schema')]);
  });

  it('merges attached schemas, recursive ones included, with priority over chains', () => {
    const tree = z.object({ n: z.number(), kids: z.lazy(() => z.array(tree)).optional() });
    const list = Joi.object({ on: Joi.boolean(), next: Joi.link('#list') }).id('list');
    const middleware = [
      body('n').isString(),
      withSchema(createMiddleware(), z.object({ body: tree })),
      withSchema(createMiddleware(), { body: { list } }),
    ];
    const { schema, sources } = deriveRouteInput({ middleware });
    const accepts = (n, on) =>
      checkArguments(schema, { n: 1, kids: [{ n }], list: { next: { on } } }).ok;
    expect([accepts(1, true), accepts('x', true), accepts(1, 'x')]).toEqual([true, false, false]);
    expect(sources).toEqual(['withSchema', 'express-validator']);
  });
});

// These patch modules as they load, or are ES modules, so they need Node's own loader.
it('describes celebrate 16, chains and withSchema() when express-async-errors or OpenTelemetry wraps them', () => {
  const script = path.join(__dirname, 'instrumented-app.js');
  const output = execFileSync(process.execPath, ['-r', 'tsx/cjs', script], { encoding: 'utf8' });
  const fields = { withSchema: ['a'], 'express-validator': ['b'], celebrate: ['c'] };
  expect(JSON.parse(output)).toEqual([
    { wrapped: true, fields },
    { wrapped: true, fields },
  ]);
});
