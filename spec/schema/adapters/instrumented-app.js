// Prints the fields derived from validators that express-async-errors or OpenTelemetry has wrapped.
const { ExpressInstrumentation } = require('@opentelemetry/instrumentation-express');

new ExpressInstrumentation().enable();

const { celebrate, Joi } = require('celebrate');
const { body } = require('express-validator');
const { withSchema } = require('../../../lib/schema');
const { describeMiddleware } = require('../../../lib/schema/adapters/middleware');

function describeMountedValidators(express) {
  const validators = [
    withSchema((req, res, next) => next(), { body: { a: Joi.string() } }),
    body('b').isString(),
    celebrate({ body: { c: Joi.string() } }),
  ];
  const router = express.Router();
  for (const validator of validators) router.use(validator);
  const handlers = router.stack.map((layer) => layer.handle);
  const fields = describeMiddleware(handlers, 'POST').map((description) => [
    description.source,
    Object.keys(description.body.properties),
  ]);
  return {
    wrapped: handlers.every((handler) => !validators.includes(handler)),
    fields: Object.fromEntries(fields),
  };
}

const tracedResult = describeMountedValidators(require('express'));

// express-async-errors patches Express 4, which is installed here under an alias.
const Module = require('node:module');
const originalRequire = Module.prototype.require;
Module.prototype.require = function (name) {
  return originalRequire.call(this, name.replace(/^express\//, 'express4/'));
};
require('express-async-errors');

console.log(JSON.stringify([tracedResult, describeMountedValidators(require('express4'))]));
