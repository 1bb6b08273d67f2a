import type { Log } from '../logger';
import type { Principal } from '../principal';
import { withTimeout } from '../timeout';
import type { Operation } from './operation';
import type { AccessRule } from './options';

/** Whether `rule` states any condition. `scopes: []` counts: it grants access on purpose. */
export function hasAccessRule({ scopes, roles, allow }: AccessRule): boolean {
  return scopes !== undefined || roles !== undefined || allow !== undefined;
}

const DESTRUCTIVE_VERBS = new Set(['delete', 'destroy', 'purge', 'remove']);
/** The first word of a name in snake, kebab, camel or upper case. */
const FIRST_WORD = /[A-Z]?[a-z]+|[A-Z]+(?![a-z])/;

/** Whether the first word of `name` is a verb such as `delete`. */
export function startsWithDestructiveVerb(name: string): boolean {
  return DESTRUCTIVE_VERBS.has(FIRST_WORD.exec(name)?.[0].toLowerCase() ?? '');
}

/** Whether a tool is destructive: by its method, its hint or, without a hint, the verb in its name. */
export function isDestructive({ method, options }: Pick<Operation, 'method' | 'options'>): boolean {
  if (method === 'DELETE') return true;
  const { name, annotations } = options;
  return annotations?.destructiveHint ?? startsWithDestructiveVerb(name);
}

/** Whether an operation is a destructive tool without an access rule, which nobody may use. */
export function isUnguarded({ kind, method, options, provider }: Operation): boolean {
  if (kind !== 'tool' || provider || hasAccessRule(options)) return false;
  return isDestructive({ method, options });
}

/** The one access check, behind every list, call, read, completion and subscription. */
export class Authorizer {
  readonly #log: Log;
  readonly #timeoutMs: number;

  constructor(log: Log, timeoutMs: number) {
    this.#log = log;
    this.#timeoutMs = timeoutMs;
  }

  /** Whether `principal` may use `operation`. Synchronous unless there is an `allow` to call. */
  authorize(operation: Operation, principal: Principal): boolean | Promise<boolean> {
    const { options, provider } = operation;
    const isInScope = hasScopes(options, principal) && hasScopes(provider, principal);
    return isInScope && this.#authorizeIgnoringScopes(operation, principal);
  }

  /** Whether `principal` may use each of `operations`, in order. */
  async authorizeAll(operations: readonly Operation[], principal: Principal): Promise<boolean[]> {
    const decisions = operations.map((operation) => this.authorize(operation, principal));
    if (decisions.every((decision) => typeof decision === 'boolean')) return decisions;
    return Promise.all(decisions.map(async (decision) => decision));
  }

  /** All the scopes of `operation` if they are the only thing that `principal` lacks, or else none. */
  async getRequiredScopes(operation: Operation, principal: Principal): Promise<string[]> {
    const scopes = [...(operation.provider?.scopes ?? []), ...(operation.options.scopes ?? [])];
    if (hasScopes({ scopes }, principal)) return [];
    return (await this.#authorizeIgnoringScopes(operation, principal)) ? scopes : [];
  }

  #authorizeIgnoringScopes(operation: Operation, principal: Principal): boolean | Promise<boolean> {
    const { options, provider } = operation;
    if (!hasRole(options, principal) || !hasRole(provider, principal)) return false;
    if (isUnguarded(operation)) return false;
    return (!options.allow && !provider?.allow) || this.#callAllow(operation, principal);
  }

  async #callAllow({ options, provider }: Operation, principal: Principal): Promise<boolean> {
    try {
      for (const allow of [provider?.allow, options.allow]) {
        let decision: unknown = allow ? allow(principal) : true;
        if (typeof decision === 'object') {
          decision = await withTimeout(decision, this.#timeoutMs, 'allow()');
        }
        if (decision !== true) return false;
      }
      return true;
    } catch (error) {
      this.#log.logErrorWithId(`"allow" of ${options.name} failed, so access is denied`, error);
      return false;
    }
  }
}

function hasScopes(rule: AccessRule | undefined, { scopes }: Principal): boolean {
  return rule?.scopes?.every((scope) => scopes.includes(scope)) ?? true;
}

function hasRole(rule: AccessRule | undefined, { roles }: Principal): boolean {
  return rule?.roles?.some((role) => roles.includes(role)) ?? true;
}
