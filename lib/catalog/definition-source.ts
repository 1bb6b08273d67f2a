import { getErrorMessage, SetupError } from '../errors';
import type { Diagnostic, Log } from '../logger';
import { withTimeout } from '../timeout';
import { define } from './definitions';
import type { Definition, ProviderDefinition, Registry } from './definitions';
import { createHandlerOperation } from './handler-operation';
import type { DefinitionOrigin } from './handler-operation';
import type { Operation, OperationKind, OperationSet, OperationSource } from './operation';

/** Receives the changes of a {@link DefinitionSource}. */
export interface DefinitionListener {
  onListChanged(kind: OperationKind): void;
  onResourceUpdated(uri: string): void;
}

/** Adds an operation, and returns a function that removes it. */
type AddOperation = (operation: Operation) => () => void;

const REGISTER_TIMEOUT_MS = 10_000;

/** The hand-written operations of an endpoint: from its options, providers and discovery. */
export class DefinitionSource implements OperationSource {
  readonly #log: Log;
  readonly #listener: DefinitionListener;
  readonly #operationsByKey = new Map<string, Operation>();
  readonly #diagnostics: Diagnostic[] = [];
  readonly #providerDefinitions = new WeakSet<object>();
  #operationSet: OperationSet | undefined;

  constructor(log: Log, listener: DefinitionListener) {
    this.#log = log;
    this.#listener = listener;
  }

  listOperations(): OperationSet {
    return (this.#operationSet ??= {
      operations: [...this.#operationsByKey.values()],
      diagnostics: [...this.#diagnostics],
    });
  }

  /** Creates the public interface that adds definitions from `origin`. */
  createRegistry(origin: DefinitionOrigin, addOperation: AddOperation = this.#add): Registry {
    const createAdder = (kind: OperationKind) => (definition: object) => {
      if (origin.provider) this.#providerDefinitions.add(definition);
      return addOperation(
        createHandlerOperation(kind, define(kind, definition), origin, this.#log),
      );
    };
    return {
      addTool: createAdder('tool'),
      addResource: createAdder('resource'),
      addPrompt: createAdder('prompt'),
      resourceUpdated: (uri) => this.#listener.onResourceUpdated(uri),
    };
  }

  /**
   * Adds a provider or a discovered definition. An error in it becomes a diagnostic, and leaves the
   * others working. Resolves to whether it was added.
   */
  async install({ kind, definition }: Definition, origin: string): Promise<boolean> {
    try {
      if (kind === 'provider') await this.#registerProvider(definition);
      else this.#add(createHandlerOperation(kind, define(kind, definition), { origin }, this.#log));
      return true;
    } catch (error) {
      this.exclude({
        code: 'MCP_REGISTER_FAILED',
        message: `The ${kind} "${definition.name}" (${origin}) is not served: ${getErrorMessage(error)}`,
      });
      return false;
    }
  }

  /** Whether any provider has added `definition`. */
  isAddedByProvider(definition: object): boolean {
    return this.#providerDefinitions.has(definition);
  }

  /** Records and logs why a definition is not served. */
  exclude(diagnostic: Diagnostic): void {
    this.#diagnostics.push(diagnostic);
    this.#operationSet = undefined;
    this.#log.warnOnce(diagnostic.code, diagnostic.message);
  }

  /** Registration is atomic. The provider may keep the registry, and add more later. */
  async #registerProvider(provider: ProviderDefinition): Promise<void> {
    const removersByOperation = new Map<Operation, (() => void) | undefined>();
    let isCommitted = false;
    const registry = this.createRegistry(
      { origin: `provider ${provider.name}`, provider },
      (operation) => {
        if (isCommitted) return this.#add(operation);
        removersByOperation.set(operation, undefined);
        return () => {
          removersByOperation.get(operation)?.();
          removersByOperation.delete(operation);
        };
      },
    );
    const subject = `register() of provider "${provider.name}"`;
    await withTimeout(provider.register(registry), REGISTER_TIMEOUT_MS, subject);
    try {
      for (const operation of removersByOperation.keys()) {
        removersByOperation.set(operation, this.#add(operation));
      }
      isCommitted = true;
    } catch (error) {
      for (const remove of removersByOperation.values()) remove?.();
      throw error;
    }
  }

  readonly #add: AddOperation = (operation) => {
    const { kind, options } = operation;
    const name = options.uri ?? options.name;
    const key = `${kind} ${name}`;
    const existing = this.#operationsByKey.get(key);
    if (existing) {
      const message = `"${name}" is already among the ${kind}s, from ${existing.origin}. Rename one.`;
      throw new SetupError('MCP_DUPLICATE_NAME', message);
    }
    this.#operationsByKey.set(key, operation);
    this.#invalidate(kind);
    return () => {
      if (this.#operationsByKey.get(key) !== operation) return;
      this.#operationsByKey.delete(key);
      this.#invalidate(kind);
    };
  };

  #invalidate(kind: OperationKind): void {
    this.#operationSet = undefined;
    this.#listener.onListChanged(kind);
  }
}
