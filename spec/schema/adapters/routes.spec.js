const { toStandardJsonSchema } = require('@valibot/to-json-schema');
const { mcpTool, withSchema } = require('express-mcp-endpoint');
const { body, validationResult } = require('express-validator');
const Joi = require('joi');
const v = require('valibot');
const { z } = require('zod');
const { z: zod3 } = require('zod/v3');
const { EXPRESS } = require('../../support/express');
const { getResultText, rpc, serve } = require('../../support/mcp');

/** A middleware that validates `req.body` with a Standard Schema, and keeps its output. */
const validateBody = (schema) =>
  withSchema(
    async (req, res, next) => {
      const { issues, value } = await schema['~standard'].validate(req.body);
      if (issues) return res.sendStatus(422);
      req.body = value;
      next();
    },
    { body: schema },
  );
const validateValibot = (field) => validateBody(toStandardJsonSchema(v.object({ field })));

describe.each(EXPRESS)('%s', (_, express) => {
  /** Resolves to the listed schema of `field`, and to a function that sends a value for it. */
  async function serveField(...validators) {
    const { call, post } = await serve({
      framework: express,
      routes(app) {
        const tool = mcpTool({ name: 'save', description: 'Save a field.' });
        app.post('/items', tool, express.json(), ...validators, (req, res) =>
          validationResult(req).isEmpty() ? res.json(req.body) : res.sendStatus(422),
        );
      },
    });
    const [{ inputSchema }] = (await post(rpc('tools/list'))).body.result.tools;
    const send = async (field) => getResultText(await call('save', { field }));
    return { listed: inputSchema.properties.field, send };
  }

  it.each(['isNumeric', 'isDecimal', 'isFloat'])(
    'refuses a fraction for %s().toInt()',
    async (name) => {
      const { listed, send } = await serveField(body('field')[name]().toInt());
      expect(listed.type).toBe('integer');
      expect(await send(12.75)).toContain('"field" must be an integer');
      expect(await send(12)).toBe('{"field":12}');
    },
  );

  it('lists notEmpty() as a string, and delivers a number too', async () => {
    const { listed, send } = await serveField(body('field').notEmpty());
    expect(listed).toEqual({ type: 'string', minLength: 1 });
    expect(await send(7)).toBe('{"field":7}');
  });

  it.each(['trim', 'escape', 'toLowerCase'])(
    'keeps an enum beside %s() in another chain',
    async (name) => {
      const chains = [body('field').isIn(['a', 'b']), body('field')[name]()];
      for (const validators of [chains, chains.toReversed()]) {
        expect((await serveField(...validators)).listed).toEqual({
          type: 'string',
          enum: ['a', 'b'],
        });
      }
    },
  );

  it("lists one type for optional({ values: 'falsy' }), and delivers the empty value", async () => {
    const createChain = () => body('field').optional({ values: 'falsy' });
    const count = await serveField(createChain().isInt({ min: 1 }));
    expect(count.listed).toEqual({ type: ['integer', 'null'], minimum: 1 });
    expect(await count.send(0)).toBe('{"field":0}');
    const code = await serveField(createChain().isString().isLength({ min: 3 }).isIn(['abc']));
    expect(code.listed).toEqual({ type: 'string', minLength: 3, enum: ['abc'] });
    expect(await code.send('')).toBe('{"field":""}');
  });

  it.each([
    ['zod 4', validateBody(z.object({ field: z.string().trim().email() }))],
    ['zod 3', validateBody(zod3.object({ field: zod3.string().trim().email() }))],
    ['Joi', validateBody(Joi.object({ field: Joi.string().email().trim() }))],
    ['Valibot', validateValibot(v.pipe(v.string(), v.trim(), v.email()))],
    ['express-validator', body('field').trim().isEmail()],
  ])('delivers a string that %s trims before its format', async (_, validator) => {
    const { listed, send } = await serveField(validator);
    expect(listed).toEqual({ type: 'string', format: 'email' });
    expect(await send(' a@b.co ')).toBe('{"field":"a@b.co"}');
    expect(await send(' a ')).toContain('"field" must be');
  });

  it('refuses whitespace that zod trims only after its format', async () => {
    const { send } = await serveField(validateBody(z.object({ field: z.email().trim() })));
    expect(await send(' a@b.co ')).toContain('"field" must be');
  });

  it.each([
    ['isoDateTime', '2030-01-31T09:30'],
    ['isoTime', '09:30'],
  ])("lists Valibot's %s() as what it accepts", async (name, text) => {
    const { listed, send } = await serveField(validateValibot(v.pipe(v.string(), v[name]())));
    expect(listed).toEqual({ type: 'string', pattern: v[name]().requirement.source });
    expect(await send(text)).toBe(`{"field":"${text}"}`);
  });
});
