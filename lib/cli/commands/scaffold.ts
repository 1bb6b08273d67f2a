import { resolve } from 'node:path';
import { inspect } from 'node:util';
import { isDestructive } from '../../catalog';
import type { Operation } from '../../catalog';
import { isEsModule } from '../../filesystem';
import { isReadMethod } from '../../http-methods';
import { analyzeHandler } from '../../schema';
import type { HandlerAnalysis, JsonSchema, RouteInput } from '../../schema';
import type { Command } from './command';

const HEADER = `// A draft of the "routes" option: mcpEndpoint({ routes }). Before you use it:
// - delete each route that a model must not call, and add "scopes" or "roles" to the others;
// - rewrite each description, since a model chooses a tool by it;
// - give each field a type, and list the required ones. A field that only a middleware or
//   another module reads may be missing.`;

const VERBS_BY_METHOD: Record<string, string> = {
  POST: 'Create or submit',
  PUT: 'Replace',
  PATCH: 'Update',
  DELETE: 'Delete',
};

/** `scaffold`: prints a module with a `routes` entry for each route that is not exposed. */
export const runScaffold: Command = async ({ endpoint }, { entryFile }) => {
  const tools = await endpoint.listUnexposedTools();
  const assignment = isEsModule(resolve(entryFile)) ? 'export default' : 'module.exports =';
  const writesByHandler = new Map(
    tools
      .filter((tool) => !isReadRoute(tool))
      .map((tool) => [(tool.getInput() as RouteInput).handler, tool]),
  );
  const entries = tools.map((tool) =>
    `${formatEntry(tool, writesByHandler)},\n`.replace(/^(?=.)/gm, '  '),
  );
  return { text: `${HEADER}\n${assignment} [\n${entries.join('')}];`, isData: true };
};

function isReadRoute({ method = 'GET' }: Operation): boolean {
  return isReadMethod(method);
}

function formatEntry(tool: Operation, writesByHandler: Map<unknown, Operation>): string {
  const { method = 'GET', path, options } = tool;
  const input = tool.getInput() as RouteInput;
  const isRead = isReadRoute(tool);
  // The source text only drafts options for the developer to review. No call depends on it.
  const { reads, sourceTexts, isBodyForwarded } = analyzeHandler(input.handler);
  const sourceText = [...sourceTexts.values()].join('\n');
  const members = {
    method,
    path,
    name: options.name,
    description: options.description === tool.origin ? draftDescription(tool) : options.description,
    // A destructive tool needs a rule. No caller has this scope until the developer grants it.
    scopes: isDestructive(tool) ? ['delete'] : undefined,
    annotations: isDestructive(tool) && method !== 'DELETE' ? { destructiveHint: true } : undefined,
    input: draftInput(input, reads, isRead),
    html: (isRead && sourceText.includes('.render(')) || undefined,
  };
  const lines = Object.entries(members)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${key}: ${formatValue(value)},`);
  const write = isRead && writesByHandler.get(input.handler);
  if (write) {
    lines.push(
      `// The handler also serves a ${write.method} route. If it writes for this one too, delete this`,
      '// entry: clients run a read-only tool without asking.',
    );
  }
  if (!isRead && isBodyForwarded && input.sources.length === 0) {
    lines.push('// The handler passes on the whole body. List its fields in input.body.');
  }
  if (!isRead && sourceText.includes('.redirect(')) {
    lines.push(
      '// The handler redirects. A call fails until you state which location means success:',
      "// redirects: (location) => location === '/page/after/success',",
    );
  }
  return `{\n${lines.join('\n').replace(/^/gm, '  ')}\n}`;
}

/** `inspect` writes a JavaScript literal, with quotes and control characters escaped. */
function formatValue(value: unknown): string {
  return inspect(value, {
    depth: null,
    maxStringLength: null,
    maxArrayLength: null,
    breakLength: 90,
  });
}

function draftDescription({ method = 'GET', path = '/', origin }: Operation): string {
  const segments = path.split('/').filter(Boolean);
  const parameter = /^[:*](\w+)$/.exec(segments.at(-1) ?? '')?.[1];
  const subject = segments.findLast((segment) => /^[\p{L}][\p{L}\p{N}_.-]*$/u.test(segment));
  const words = subject?.replace(/[_.-]+/g, ' ') ?? 'the root path';
  const verb = VERBS_BY_METHOD[method] ?? 'Get';
  return `${verb} ${words}${parameter ? ` by ${parameter}` : ''} (${origin}).`;
}

/** The fields that the handler reads and that no validator declares. */
function draftInput(
  input: RouteInput,
  reads: HandlerAnalysis['reads'],
  isRead: boolean,
): object | undefined {
  const fields = [...input.fields.values()];
  const draftPart = (location: 'query' | 'body', schema: JsonSchema): [string, JsonSchema][] => {
    const names = [...reads[location]].filter(
      (name) => !fields.some((field) => field.location === location && field.name === name),
    );
    const properties = Object.fromEntries(names.map((name) => [name, { ...schema }]));
    return names.length > 0 ? [[location, { type: 'object', properties }]] : [];
  };
  const parts = [
    ...draftPart('query', { type: 'string' }),
    // A guessed type would convert a JSON value, such as 5 to "5".
    ...(isRead || input.wholeBody ? [] : draftPart('body', {})),
  ];
  return parts.length > 0 ? Object.fromEntries(parts) : undefined;
}
