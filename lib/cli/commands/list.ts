import type { InputSchema, Operation } from '../../catalog';
import type { Inspection } from '../../endpoint';
import type { Command } from './command';
import { formatAccessRules, formatCount, formatJson, formatTable } from './format';

/** Whether the command line's principal may use each operation; `undefined` without a principal. */
type Permissions = ReadonlyMap<Operation, boolean | undefined> | undefined;

/** A heading, and the function that formats an operation's cell. */
type Columns = Record<string, (operation: Operation) => string>;

const TOOL_COLUMNS: Columns = {
  TOOL: ({ options }) => options.name,
  ROUTE: ({ origin }) => origin,
  ACCESS: (tool) => formatAccessRules(tool) + (tool.options.confirm ? ', confirm' : ''),
  SCHEMA: (tool) => formatSchemaSources(tool.getInput()),
};

const RESOURCE_COLUMNS: Columns = {
  RESOURCE: ({ options }) => options.uri!,
  ROUTE: ({ origin }) => origin,
  ACCESS: formatAccessRules,
};

const PROMPT_COLUMNS: Columns = {
  PROMPT: ({ options }) => options.name,
  FROM: ({ origin }) => origin,
  ACCESS: formatAccessRules,
};

/** `list`: prints every tool, resource and prompt, and whether the principal may use it. */
export const runList: Command = async ({ endpoint }, { principal, filter, json }) => {
  const inspection = await endpoint.inspect(filter);
  const { tools, resources, prompts } = inspection;
  const operations = [...tools.map(({ operation }) => operation), ...resources, ...prompts];
  const decisions = principal && (await endpoint.authorizeAll(operations, principal));
  const permissions =
    decisions && new Map(operations.map((operation, index) => [operation, decisions[index]]));
  return { text: (json ? formatAsJson : formatAsTables)(inspection, permissions) };
};

function formatAsJson(inspection: Inspection, permissions: Permissions): string {
  const { name, tools, resources, prompts, diagnostics } = inspection;
  const describeOperation = (operation: Operation) => ({
    name: operation.options.name,
    description: operation.options.description,
    origin: operation.origin,
    access: formatAccessRules(operation),
    permitted: permissions?.get(operation),
  });
  return formatJson({
    name,
    tools: tools.map(({ listed, operation: tool }) => {
      const { sources, warnings } = tool.getInput();
      const confirm = Boolean(tool.options.confirm);
      return {
        ...listed,
        ...describeOperation(tool),
        tags: tool.options.tags,
        confirm,
        sources,
        gaps: warnings,
      };
    }),
    resources: resources.map((resource) => ({
      uri: resource.options.uri,
      ...describeOperation(resource),
    })),
    prompts: prompts.map(describeOperation),
    withheld: diagnostics,
  });
}

function formatAsTables(inspection: Inspection, permissions: Permissions): string {
  const { name, tools, resources, prompts, diagnostics } = inspection;
  const permissionColumn: Columns = permissions
    ? { PERMITTED: (operation) => (permissions.get(operation) ? 'yes' : 'no') }
    : {};

  function formatSection(operations: readonly Operation[], kindColumns: Columns): string {
    if (operations.length === 0) return '';
    const columns = { ...kindColumns, ...permissionColumn };
    const rows = operations.map((operation) =>
      Object.values(columns).map((formatCell) => formatCell(operation)),
    );
    return formatTable([Object.keys(columns), ...rows]);
  }

  const toolOperations = tools.map(({ operation }) => operation);
  const sections = [
    formatSection(toolOperations, TOOL_COLUMNS) ||
      `${name} has no tools. Add mcpTool() to a route.`,
    formatSection(resources, RESOURCE_COLUMNS),
    formatSection(prompts, PROMPT_COLUMNS),
  ];
  if (diagnostics.length > 0) {
    sections.push(
      `${formatCount(diagnostics.length, 'item')} withheld. Run "check" for the fixes.`,
    );
  }
  return sections.filter(Boolean).join('\n\n');
}

function formatSchemaSources({ schema, sources, warnings }: InputSchema): string {
  const hasProperties = Object.keys(schema.properties ?? {}).length > 0;
  const label = sources.join(' + ') || (hasProperties ? 'path only' : 'none');
  return warnings.length > 0 ? `${label} (partial)` : label;
}
