import type { Tool } from '@modelcontextprotocol/server';
import { NEEDS_CONSENT } from '../../auth';
import { getSchemaMode } from '../../catalog';
import type { InputSchema, Operation } from '../../catalog';
import type { Inspection, LocalEndpoint } from '../../endpoint';
import { getErrorMessage } from '../../errors';
import { findMiddleware, isEndpointMiddleware } from '../../express';
import { METHODS_WITH_BODY } from '../../http-methods';
import { lazy } from '../../lazy';
import type { Diagnostic } from '../../logger';
import {
  findHeaderProblems,
  findSchemaError,
  findUndeclaredReads,
  findUnsupportedKeywords,
  toJsonSchema,
} from '../../schema';
import type { RouteInput, SchemaMode } from '../../schema';
import type { LoadedApp } from '../load';

// Clients prefix a tool's name with the server's. Claude Code's mcp__<server>__<tool> must fit in
// 64 characters, which is stricter than Cursor's 60 for the two names alone.
const MAX_COMBINED_NAME_LENGTH = 64 - 'mcp____'.length;
// The most functions that OpenAI's API and VS Code accept in one request.
const MAX_LISTED_TOOLS = 128;
const MIN_DESCRIPTION_WORD_COUNT = 4;

// Matched against the function names of the middleware that common packages return.
const INTERFERING_MIDDLEWARE = [
  { pattern: /csrf|xsrf|lusca/i, effect: 'rejects MCP requests, because they have no CSRF token' },
  { pattern: /session/i, effect: 'may store a session for every MCP request' },
  { pattern: /saniti[sz]|xss|^hpp/i, effect: 'may modify MCP messages and their arguments' },
  // Several sanitizers return an anonymous function, and a minifier's name says as little.
  { pattern: /^(?:<anonymous>|.{0,3})$/, effect: 'may be a sanitizer, a session or a CSRF check' },
];

// Not every language separates words with spaces.
const getWordSegmenter = lazy(() => new Intl.Segmenter(undefined, { granularity: 'word' }));

/** Operations that are not served, and schemas that are invalid or that a client would reject. */
export function findErrors(
  { tools, prompts, diagnostics }: Inspection,
  { settings }: LocalEndpoint,
): Diagnostic[] {
  return [
    ...diagnostics,
    ...prompts.map(checkInputSchema),
    ...tools.flatMap(({ listed, operation: tool }) => [
      checkInputSchema(tool),
      checkOutputSchema(tool),
      checkClientSupport(tool, listed, getSchemaMode(tool, settings)),
    ]),
  ].filter((diagnostic) => diagnostic !== undefined);
}

/** Configuration that is valid, but likely to fail for some clients or to mislead a model. */
export function findWarnings(inspection: Inspection, loadedApp: LoadedApp): Diagnostic[] {
  const { endpoint } = loadedApp;
  const tools = inspection.tools.map(({ operation }) => operation);
  return [
    ...[...new Set(endpoint.precedingMiddleware)].map(checkMiddlewareOrder),
    checkAuthIsMounted(endpoint),
    checkConsentIsMounted(loadedApp),
    checkMountPath(loadedApp),
    checkHasOperations(inspection),
    checkToolCount(tools, endpoint),
    ...tools.flatMap((tool) => [
      checkPartialSchema(tool),
      checkEmptySchema(tool),
      checkHandlerReads(tool),
      checkDescriptionLength(tool),
      checkNameLength(tool, inspection.name),
    ]),
    checkConfirmationSupport(tools, endpoint),
  ].filter((diagnostic) => diagnostic !== undefined);
}

function checkInputSchema(operation: Operation): Diagnostic | undefined {
  return createSchemaDiagnostic('input', operation, findInputSchemaError(operation));
}

function findInputSchemaError(operation: Operation): string | undefined {
  const { schema, sources, warnings, error }: InputSchema & Pick<RouteInput, 'error'> =
    operation.getInput();
  // A definition's schema that cannot be converted has no source, and its error is the warning.
  if (operation.method === undefined && sources.length === 0) return warnings[0];
  return error ?? findSchemaError(schema);
}

function checkOutputSchema(tool: Operation): Diagnostic | undefined {
  const { outputSchema } = tool.options;
  try {
    const error = outputSchema && findSchemaError(toJsonSchema(outputSchema, 'output'));
    return createSchemaDiagnostic('output', tool, error);
  } catch (error) {
    return createSchemaDiagnostic('output', tool, getErrorMessage(error));
  }
}

function createSchemaDiagnostic(
  direction: 'input' | 'output',
  operation: Operation,
  error: string | undefined,
): Diagnostic | undefined {
  if (error === undefined) return undefined;
  return {
    code: 'MCP_INVALID_SCHEMA',
    message: `The ${direction} schema of ${formatLabel(operation)} does not compile: ${error}. Correct it.`,
  };
}

function checkClientSupport(
  tool: Operation,
  { inputSchema }: Tool,
  mode: SchemaMode,
): Diagnostic | undefined {
  const keywords = [
    ...(mode === 'exact' ? [] : findUnsupportedKeywords(inputSchema)),
    ...findHeaderProblems(tool.getInput().schema, mode),
  ];
  if (keywords.length === 0) return undefined;
  return {
    code: 'MCP_REFUSED_SCHEMA',
    message:
      `A major client would reject ${formatLabel(tool)}: ${keywords.join('; ')}. ` +
      'Rewrite that part of its schema.',
  };
}

function checkToolCount(
  tools: readonly Operation[],
  endpoint: LocalEndpoint,
): Diagnostic | undefined {
  if (tools.length <= MAX_LISTED_TOOLS || endpoint.settings.search) return undefined;
  return {
    code: 'MCP_TOO_MANY_TOOLS',
    message:
      `The endpoint lists ${tools.length} tools, and some clients accept only ${MAX_LISTED_TOOLS}. Set ` +
      `"search: true", or give the tools "tags" and connect to ${endpoint.settings.path}?tags=<tag>.`,
  };
}

function checkMiddlewareOrder(precedingName: string): Diagnostic | undefined {
  const effect = INTERFERING_MIDDLEWARE.find(({ pattern }) => pattern.test(precedingName))?.effect;
  if (!effect) return undefined;
  return {
    code: 'MCP_MOUNTED_LATE',
    message:
      `mcpEndpoint() is mounted after "${precedingName}", which ${effect}. Move ` +
      'app.use(mcpAuth(), mcpEndpoint()) before it; tool calls still pass through it.',
  };
}

function checkAuthIsMounted(endpoint: LocalEndpoint): Diagnostic | undefined {
  if (endpoint.precedingMiddleware.includes('mcpAuth')) return undefined;
  return {
    code: 'MCP_NO_AUTH',
    message:
      'mcpAuth() is not mounted before mcpEndpoint(), so every HTTP request gets 401; stdio is ' +
      'not affected. Mount app.use(mcpAuth(), mcpEndpoint()).',
  };
}

function checkConsentIsMounted({ app }: LoadedApp): Diagnostic | undefined {
  if (typeof app !== 'function') return undefined;
  if (!findMiddleware(app, (middleware) => NEEDS_CONSENT in middleware)) return undefined;
  if (findMiddleware(app, ({ name }) => name === 'mcpConsent')) return undefined;
  return {
    code: 'MCP_NO_CONSENT',
    message:
      'mcpAuth() has "signIn", but mcpConsent() is not mounted, so nobody can sign in. Add ' +
      'app.use(mcpConsent()) after the session and login middleware, and before the CSRF check.',
  };
}

function checkMountPath({ app, endpoint }: LoadedApp): Diagnostic | undefined {
  if (typeof app !== 'function') return undefined;
  const mounted = findMiddleware(app, isEndpointMiddleware);
  const mountPath = mounted?.mount?.replace(/\/$/, '');
  const path = endpoint.settings.path.replace(/\/$/, '');
  if (!path || !mountPath?.toLowerCase().endsWith(path.toLowerCase())) return undefined;
  return {
    code: 'MCP_DOUBLED_PATH',
    message:
      `mcpEndpoint() is mounted at ${mountPath} and appends its own "path", so it serves ` +
      `${mountPath}${path}. Remove ${path} from the mount path.`,
  };
}

function checkHasOperations({ tools, resources, prompts }: Inspection): Diagnostic | undefined {
  if (tools.length + resources.length + prompts.length > 0) return undefined;
  return {
    code: 'MCP_NO_TOOLS',
    message:
      'The endpoint has no tools, resources or prompts. Add mcpTool({ name, description }) to a route.',
  };
}

function checkPartialSchema(tool: Operation): Diagnostic | undefined {
  const { warnings } = tool.getInput();
  if (warnings.length === 0 || findInputSchemaError(tool) !== undefined) return undefined;
  return {
    code: 'MCP_PARTIAL_SCHEMA',
    message:
      `The schema of ${formatLabel(tool)} is partial: ${warnings.join('; ')}. ` +
      'Declare the missing part in "input".',
  };
}

function checkEmptySchema(tool: Operation): Diagnostic | undefined {
  const { schema, sources, warnings } = tool.getInput();
  if (sources.length + warnings.length > 0 || schema.additionalProperties === false) {
    return undefined;
  }
  // Path parameters are sufficient for a method without a body.
  const hasPathParameters = Object.keys(schema.properties ?? {}).length > 0;
  if (hasPathParameters && !METHODS_WITH_BODY.has(tool.method ?? '')) return undefined;
  const extent = hasPathParameters ? 'has only path parameters' : 'is empty';
  return {
    code: 'MCP_EMPTY_SCHEMA',
    message:
      `The schema of ${formatLabel(tool)} ${extent}, so a model must guess the arguments. ` +
      'Set "input", or annotate its validator with withSchema(). If it takes none: input: {}.',
  };
}

function checkHandlerReads(tool: Operation): Diagnostic | undefined {
  if (tool.method === undefined) return undefined;
  const expressions = findUndeclaredReads(tool.getInput() as RouteInput, tool.method);
  if (expressions.length === 0) return undefined;
  return {
    code: 'MCP_UNDECLARED_FIELD',
    message:
      `The handler of ${formatLabel(tool)} reads ${expressions.join(', ')}, which nothing ` +
      'declares. Declare each in "input", and name in "omit" those that a model must not set.',
  };
}

function checkDescriptionLength(tool: Operation): Diagnostic | undefined {
  // A summary such as "Delete a hook" is the convention there, and the parameters say the rest.
  if (tool.hasOpenApiDescription) return undefined;
  const { description } = tool.options;
  const words = [...getWordSegmenter().segment(description)].filter(({ isWordLike }) => isWordLike);
  if (words.length >= MIN_DESCRIPTION_WORD_COUNT) return undefined;
  return {
    code: 'MCP_THIN_DESCRIPTION',
    message:
      `The description of ${formatLabel(tool)} is only ${JSON.stringify(description)}. ` +
      'State what the tool does, what it returns and when to use it.',
  };
}

function checkNameLength(tool: Operation, serverName: string): Diagnostic | undefined {
  const excessLength = serverName.length + tool.options.name.length - MAX_COMBINED_NAME_LENGTH;
  if (excessLength <= 0) return undefined;
  return {
    code: 'MCP_LONG_NAME',
    message:
      `The name of ${formatLabel(tool)} is too long for clients that prefix it with the server's ` +
      `name, "${serverName}". Reduce their combined length by ${excessLength}.`,
  };
}

function checkConfirmationSupport(
  tools: readonly Operation[],
  endpoint: LocalEndpoint,
): Diagnostic | undefined {
  const names = tools.filter(({ options }) => options.confirm).map(({ options }) => options.name);
  if (names.length === 0 || endpoint.settings.sessions) return undefined;
  return {
    code: 'MCP_CONFIRM_WITHOUT_SESSIONS',
    message:
      'Over HTTP, a client of a 2025 revision cannot receive a confirmation request without a ' +
      `session, so it cannot call ${names.join(', ')}. Set "sessions: true" in mcpEndpoint().`,
  };
}

function formatLabel({ options, origin }: Operation): string {
  return `"${options.name}" (${origin})`;
}
