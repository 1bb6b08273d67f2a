const { checkArguments, describeRoute } = require('../../../lib/schema');

/** `[name, module]` for each supported version of express-validator. */
exports.EXPRESS_VALIDATOR = [
  ['express-validator 6', require('express-validator6')],
  ['express-validator 7', require('express-validator')],
];

/** `[name, module]` for each supported version of Joi. */
exports.JOI = [
  ['Joi 17', require('joi17')],
  ['Joi 18', require('joi')],
];

/** `[name, z]` for each supported version of zod. */
exports.ZOD = [
  ['zod 3', require('zod3').z],
  ['zod 4.0', require('zod40').z],
  ['zod 4', require('zod').z],
];

/** Derives the input of `POST /`, with `metadata` overriding the route's defaults. */
exports.deriveRouteInput = (metadata) =>
  describeRoute({ method: 'POST', template: '/', parameters: [], middleware: [], ...metadata });

/** Whether `args` are valid against `schema` without any coercion. */
exports.acceptsUnchanged = (schema, args) => {
  const result = checkArguments(schema, args);
  return result.ok && JSON.stringify(result.value) === JSON.stringify(args);
};
