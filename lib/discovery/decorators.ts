import { definePrompt, defineResource, defineTool } from '../catalog';
import type { PromptDefinition, ResourceDefinition, ToolDefinition } from '../catalog';
import { SetupError } from '../errors';
import { addMetadata, markMethodAsDecorated } from './decorated-classes';

type Method = (...args: never[]) => unknown;
type Schema = NonNullable<ToolDefinition['inputSchema']>;

/** A method with the signature of a definition's handler. */
type HandlerMethod<Definition extends { handler: Method }> = (
  ...args: Parameters<Definition['handler']>
) => ReturnType<Definition['handler']>;

/** Decorates a method, as a standard decorator or under `experimentalDecorators`. */
export interface HandlerDecorator<Handler> {
  (method: Handler, context: ClassMethodDecoratorContext): void;
  <Actual extends Handler>(
    target: object,
    key: string | symbol,
    descriptor: TypedPropertyDescriptor<Actual>,
  ): void;
}

/** Defines a tool whose handler is the decorated method. Takes the options of `defineTool`. */
export function Tool<S extends Schema>(
  options: Omit<ToolDefinition<S>, 'handler'>,
): HandlerDecorator<HandlerMethod<ToolDefinition<S>>> {
  return createDecorator('Tool', options, defineTool);
}

/** Defines a resource whose handler is the decorated method. Takes the options of `defineResource`. */
export function Resource(
  options: Omit<ResourceDefinition, 'handler'>,
): HandlerDecorator<HandlerMethod<ResourceDefinition>> {
  return createDecorator('Resource', options, defineResource);
}

/** Defines a prompt whose handler is the decorated method. Takes the options of `definePrompt`. */
export function Prompt<S extends Schema>(
  options: Omit<PromptDefinition<S>, 'handler'>,
): HandlerDecorator<HandlerMethod<PromptDefinition<S>>> {
  return createDecorator('Prompt', options, definePrompt);
}

function createDecorator(name: string, options: object, define: (definition: never) => object) {
  const createError = (problem: string): SetupError =>
    new SetupError('MCP_BAD_DECORATOR', `@${name} ${problem}.`);
  if (typeof options !== 'object' || options === null || !('name' in options)) {
    throw createError(`needs options: write @${name}({ name, description })`);
  }
  if ('handler' in options) throw createError('takes no "handler": the method is the handler');

  const createDefinition = (receiver: object, key: string | symbol): object => {
    const handler = (...args: unknown[]): unknown =>
      Reflect.apply(Reflect.get(receiver, key) as Method, receiver, args);
    return define({ ...options, handler } as never);
  };
  // Validates `options` now, so that the stack trace of an error points at the decorator.
  createDefinition({}, name);

  return (
    target: object,
    contextOrKey?: DecoratorContext | string | symbol,
    descriptor?: PropertyDescriptor,
  ) => {
    // Only a standard decorator receives a context object.
    const context = typeof contextOrKey === 'object' ? contextOrKey : undefined;
    const isPublicMethod = context
      ? context.kind === 'method' && !context.private
      : typeof descriptor?.value === 'function';
    if (!isPublicMethod) throw createError(`"${String(options.name)}" must be on a public method`);

    const key = (context?.name ?? contextOrKey) as string | symbol;
    const metadata = {
      key,
      declaration: target,
      define: (receiver: object) => createDefinition(receiver, key),
    };
    if (!context) return addMetadata(target, metadata);
    markMethodAsDecorated(target);
    context.addInitializer(function (this: unknown) {
      addMetadata(this as object, metadata);
    });
  };
}
