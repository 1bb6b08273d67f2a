import { McpTool } from 'express-mcp-endpoint/nestjs';

/** `@McpTool()` with a constant description. */
export function Tool(name: string, options = {}) {
  return McpTool({ name, description: 'A tool for the specs.', ...options });
}
