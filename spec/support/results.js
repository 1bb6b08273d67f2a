const {
  assertOutputMatches,
  limitOutput,
  toResourceResult,
  toToolResult,
} = require('../../lib/result');

const createLimits = (maxTextBytes, canTruncate) => ({
  maxTextBytes,
  maxBinaryBytes: Infinity,
  canTruncate,
});

/** Validates, limits and converts a tool's output, in the order of the pipeline's result stages. */
function convertToolOutput(output, tool) {
  const { name, outputSchema, maxResultBytes, log } = tool;
  if (outputSchema) assertOutputMatches(output, outputSchema, name, log);
  return toToolResult(limitOutput(output, createLimits(maxResultBytes, !outputSchema)), tool);
}

/** Limits and converts a resource's output. */
function convertResourceOutput(output, resource) {
  return toResourceResult(
    limitOutput(output, createLimits(resource.maxResultBytes, false)),
    resource,
  );
}

module.exports = { convertResourceOutput, convertToolOutput };
