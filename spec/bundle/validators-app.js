// An app with one tool for each kind of validator.
const { celebrate } = require('celebrate');
const express = require('express');
const { mcpAuth, mcpEndpoint, mcpTool } = require('express-mcp-endpoint');
const Joi = require('joi');
const { z } = require('zod');
const { z: z3 } = require('zod3');

const app = express();
app.use(mcpAuth({ token: 'a-token-for-tests' }), mcpEndpoint(), express.json());

function addTool(name, middleware, input) {
  const marker = mcpTool({ name, description: 'Return the parsed body.', input });
  app.post(`/${name}`, marker, middleware, (req, res) => res.json(req.body));
}

const VERSIONS = { v6: require('express-validator6'), v7: require('express-validator') };
for (const [version, { body, checkExact, oneOf }] of Object.entries(VERSIONS)) {
  const createChains = () => [
    body('count').isInt({ min: 1 }).toInt(),
    body('name').isString().trim().notEmpty().withMessage('Give a name'),
    body('tags').optional().isArray({ min: 1, max: 3 }),
    body('kind').default('cat').isIn(['cat', 'dog']),
  ];
  addTool(`chains_${version}`, createChains());
  const methodNames = Object.keys(body()).filter((name) => /^(?:is|to)[A-Z]|trim$/.test(name));
  addTool(`methods_${version}`, [
    ...methodNames.map((name) => body(name)[name]()),
    body('strict').isBoolean({ strict: true }),
    body('defined').exists(),
    body('notNull').exists({ checkNull: true }),
    body('truthy').exists({ checkFalsy: true }),
    body('pattern').matches(/^a+$/),
    body('custom').custom((value) => value > 1),
  ]);
  addTool(`one_of_${version}`, oneOf([body('email').isEmail(), body('phone').isString()]));
  if (checkExact) addTool(`exact_${version}`, checkExact(createChains()));
}

for (const [name, zod] of Object.entries({ zod4: z, zod3: z3 })) {
  const body = zod.object({
    count: zod.number().int().min(1),
    name: zod.string().refine((value) => value !== 'x', 'Give a name'),
    kind: zod.enum(['cat', 'dog']).default('cat'),
    email: zod.string().trim().email().optional(),
    amount: zod.string().transform(Number).optional(),
  });
  addTool(name, [], { body });
}

const body = Joi.object({
  count: Joi.number().integer().min(1).required(),
  name: Joi.string().trim().required(),
  kind: Joi.string().valid('cat', 'dog').default('cat'),
});
addTool('joi', [], { body });
addTool('celebrate', celebrate({ body }));

const server = app.listen(0, '127.0.0.1', (error) => {
  if (error) throw error;
  console.log(`Listening on http://127.0.0.1:${server.address().port}/mcp.`);
});
