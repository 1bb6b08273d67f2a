import { SetupError } from '../errors';
import { checkResourceOptions, checkToolOptions } from '../express';
import type { Annotation, McpResourceOptions, McpToolOptions } from '../express';

// Nest copies the metadata of a method to its Express handler, as do decorators that wrap a method.
const DECORATION_KEY = 'express-mcp-endpoint:decoration';

/** What the decorators of one controller method declare. */
export interface Decoration {
  readonly methodName: string;
  readonly annotations: readonly Annotation[];
}

/** The decoration of a controller method, or of the Express handler that Nest created for it. */
export function getDecoration(method: unknown): Decoration | undefined {
  if (typeof method !== 'function') return undefined;
  return Reflect.getMetadata(DECORATION_KEY, method) as Decoration | undefined;
}

function createDecorator(label: string, annotation: Annotation): MethodDecorator {
  return (target, methodName, descriptor) => {
    const method: unknown = (descriptor as PropertyDescriptor | undefined)?.value;
    if (typeof method !== 'function' || typeof target === 'function') {
      throw new SetupError(
        'MCP_BAD_OPTION',
        `${label} for "${annotation.options.name}" must decorate an instance method of a controller.`,
      );
    }
    const annotations = [...(getDecoration(method)?.annotations ?? []), annotation];
    Reflect.defineMetadata(DECORATION_KEY, { methodName, annotations }, method);
  };
}

/**
 * Exposes a controller method as a tool. It takes the options of `mcpTool()`.
 *
 * @example
 * ```ts
 * @Post()
 * @McpTool({ name: 'create_cat', description: 'Create a cat.' })
 * create(@Body() dto: CreateCatDto) {}
 * ```
 */
export function McpTool(options: McpToolOptions): MethodDecorator {
  checkToolOptions(options);
  return createDecorator('@McpTool()', { kind: 'tool', options: { ...options } });
}

/**
 * Exposes a controller's GET method as a resource. It takes the options of `mcpResource()`.
 *
 * @example
 * ```ts
 * @Get(':id')
 * @McpResource({ name: 'cat', description: 'A cat.', uri: 'shelter://cats/{id}' })
 * findOne(@Param('id') id: string) {}
 * ```
 */
export function McpResource(options: McpResourceOptions): MethodDecorator {
  checkResourceOptions(options);
  return createDecorator('@McpResource()', { kind: 'resource', options: { ...options } });
}
