const { extendZodWithOpenApi } = require('@asteasolutions/zod-to-openapi');
const express = require('express');
const { body } = require('express-validator');
const { z } = require('zod');
const { describeMiddleware } = require('../../../lib/schema/adapters/middleware');
const { withSchema } = require('../../../lib/schema/adapters/with-schema');

const describeBody = (middleware) => describeMiddleware([middleware], 'POST')[0];

describe('a step of express-validator', () => {
  it('that is unknown implies no type, is not called, and is reported', () => {
    const isInt = jest.fn();
    Object.defineProperty(isInt, 'name', { value: 'isInt' });
    const description = describeBody(body('a').addStandardValidation(isInt));
    expect(description.body.properties.a.type).toBeUndefined();
    expect(description.warnings).toEqual([expect.stringContaining('"a"')]);
    expect(isInt).not.toHaveBeenCalled();
  });

  it('is identified without a change to the chain', () => {
    jest.isolateModules(() => {
      const chain = require('express-validator').body('a').isInt();
      expect(describeBody(chain).body.properties.a).toEqual({ type: 'integer' });
      const { stack } = chain.withMessage('Not an integer').isPort().builder.build();
      expect(stack.map(({ message }) => message)).toEqual(['Not an integer', undefined]);
    });
  });
});

test('a zod description that is a substring of "undefined" is kept', () => {
  const schema = z.object({ a: z.string().describe('fine') });
  const { properties } = describeBody(withSchema(express.json(), { body: schema })).body;
  expect(properties.a.description).toBe('fine');
});

describe('.openapi() of zod-to-openapi', () => {
  extendZodWithOpenApi(z);

  it('gives a field its description and examples', () => {
    const schema = z.object({
      name: z.string().openapi({ description: 'Its name', example: 'Tom' }).min(1).optional(),
      owner: z.object({ id: z.int() }).openapi('Owner', { description: 'Its owner' }),
      page: z.int().openapi({ param: { description: 'From 1' }, deprecated: true }),
      both: z.string().openapi({ description: 'First' }).describe('Second'),
      plain: z.string(),
    });
    const { properties } = describeBody(withSchema(express.json(), { body: schema })).body;
    expect(properties).toMatchObject({
      name: { type: 'string', description: 'Its name', examples: ['Tom'] },
      owner: { type: 'object', description: 'Its owner' },
      page: { description: 'From 1', deprecated: true },
      both: { description: 'Second' },
    });
    expect(properties.plain).toEqual({ type: 'string' });
  });
});
