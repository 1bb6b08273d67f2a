import type { DynamicModule, FactoryProvider, ModuleMetadata, Type } from '@nestjs/common';
import { ApplicationConfig, HttpAdapterHost, ModulesContainer } from '@nestjs/core';
import { mcpAuth } from '../auth';
import type { McpAuthOptions } from '../auth';
import { mcpEndpoint } from '../endpoint';
import type { McpEndpoint, McpEndpointOptions } from '../endpoint';
import { SetupError } from '../errors';
import { nameLastMiddleware } from '../express';
import { checkOptions, is, required } from '../options';
import { getDecoration } from './decorators';
import { abortCheckPipe, tracingInterceptor } from './interceptor';
import { appendInterceptor, appendPipe, listMethods, tagMethod } from './metadata';
import type { ControllerMethod } from './metadata';
import { exposeMethods } from './routes';

/** The options of {@link McpModule.forRoot}. */
export interface McpModuleOptions {
  /** The options of `mcpAuth()`. */
  auth?: McpAuthOptions;
  /** The options of `mcpEndpoint()`. */
  endpoint?: McpEndpointOptions;
}

/** The options of {@link McpModule.forRootAsync}. */
export interface McpModuleAsyncOptions
  extends
    Pick<ModuleMetadata, 'imports'>,
    Pick<FactoryProvider<McpModuleOptions>, 'inject' | 'useFactory'> {}

/** The injection token of the `McpEndpoint`, whose `catalog` takes definitions from any provider. */
export const MCP_ENDPOINT = 'express-mcp-endpoint:endpoint';

/** The injection token of the `mcpAuth()` middleware. */
export const MCP_AUTH = 'express-mcp-endpoint:auth';

const OPTIONS_TOKEN = Symbol('McpModuleOptions');
const OPTION_RULES = { auth: is.object, endpoint: is.object };
const ASYNC_OPTION_RULES = {
  imports: is.array,
  inject: is.array,
  useFactory: required(is.function),
};

/** Mounts the two middlewares in a Nest application, and exposes its decorated methods. */
class EndpointHost {
  readonly #methods: ControllerMethod[];
  readonly #isTraced: (target: ControllerMethod) => boolean;

  constructor(
    { endpoint: options }: McpModuleOptions,
    auth: ReturnType<typeof mcpAuth>,
    private readonly endpoint: McpEndpoint,
    private readonly adapterHost: HttpAdapterHost,
    private readonly config: ApplicationConfig,
    modules: ModulesContainer,
  ) {
    const controllers = [...modules.values()].flatMap((module) => [...module.controllers.values()]);
    const controllerClasses = new Set(controllers.map(({ metatype }) => metatype as Type));
    this.#methods = [...controllerClasses].flatMap(listMethods);
    // `routes` and `expose` may select any method, and are applied only once the routes exist.
    const tracesAll = (options?.routes ?? options?.expose) !== undefined;
    this.#isTraced = ({ method }) => tracesAll || getDecoration(method) !== undefined;
    for (const target of this.#methods) {
      tagMethod(target.method);
      if (!this.#isTraced(target)) continue;
      appendInterceptor(target.method, tracingInterceptor);
      appendPipe(target, abortCheckPipe);
    }
    // Mounting as soon as the adapter exists puts the endpoint before the body parsers and whatever
    // the app passes to use(). A testing module gets its adapter after its providers are created.
    adapterHost.init$.subscribe(() => {
      const adapter = adapterHost.httpAdapter as HttpAdapterHost['httpAdapter'] | null;
      if (adapter?.getType() !== 'express') return;
      nameLastMiddleware(adapter.getInstance<object>(), 'nestRequestHooks');
      adapter.use(auth, endpoint);
    });
  }

  /** Nest calls this after it has registered the routes. */
  onModuleInit(): void {
    const adapter = this.adapterHost.httpAdapter as HttpAdapterHost['httpAdapter'] | null;
    // A standalone application context, as in a script, has no routes.
    if (!adapter) return;
    if (adapter.getType() !== 'express') {
      throw new SetupError(
        'MCP_UNSUPPORTED_PLATFORM',
        `McpModule requires @nestjs/platform-express, and this application runs on ` +
          `"${adapter.getType()}". A tool call is dispatched and traced through Express's router.`,
      );
    }
    exposeMethods(adapter.getInstance<object>(), this.#methods, this.#isTraced, this.config);
  }

  /** An open stream would keep the HTTP server from closing. */
  beforeApplicationShutdown(): Promise<void> {
    return this.endpoint.close();
  }
}

/**
 * Serves the Model Context Protocol from a Nest application. Import it once, in the root module.
 *
 * @example
 * ```ts
 * @Module({ imports: [McpModule.forRoot()], controllers: [CatsController] })
 * class AppModule {}
 * ```
 */
export class McpModule {
  /** Configures the module with constant options. */
  static forRoot(options: McpModuleOptions = {}): DynamicModule {
    checkOptions('McpModule.forRoot()', options, OPTION_RULES);
    return McpModule.forRootAsync({ useFactory: () => options });
  }

  /** Configures the module with options that `useFactory` creates from the providers in `inject`. */
  static forRootAsync(options: McpModuleAsyncOptions): DynamicModule {
    checkOptions('McpModule.forRootAsync()', options, ASYNC_OPTION_RULES);
    const { imports, inject, useFactory } = options;
    const createOptions = async (...providers: unknown[]): Promise<McpModuleOptions> => {
      const moduleOptions = await useFactory(...providers);
      checkOptions(
        'The result of "useFactory" in McpModule.forRootAsync()',
        moduleOptions,
        OPTION_RULES,
      );
      return moduleOptions;
    };
    const providers: FactoryProvider[] = [
      { provide: OPTIONS_TOKEN, inject, useFactory: createOptions },
      {
        provide: MCP_AUTH,
        inject: [OPTIONS_TOKEN],
        // One `path` serves both middlewares.
        useFactory: ({ auth, endpoint }: McpModuleOptions) =>
          mcpAuth({ path: endpoint?.path, ...auth }),
      },
      {
        provide: MCP_ENDPOINT,
        inject: [OPTIONS_TOKEN],
        useFactory: ({ auth, endpoint }: McpModuleOptions) =>
          mcpEndpoint({ path: auth?.path, ...endpoint }),
      },
      {
        provide: EndpointHost,
        inject: [
          OPTIONS_TOKEN,
          MCP_AUTH,
          MCP_ENDPOINT,
          HttpAdapterHost,
          ApplicationConfig,
          ModulesContainer,
        ],
        useFactory: (...args: ConstructorParameters<typeof EndpointHost>) =>
          new EndpointHost(...args),
      },
    ];
    return {
      module: McpModule,
      global: true,
      imports,
      providers,
      exports: [MCP_AUTH, MCP_ENDPOINT],
    };
  }
}
