import type { Icon, ToolAnnotations } from '@modelcontextprotocol/server';
import { isRecord } from '../json';
import { either, is, oneOf, required } from '../options';
import type { Rule, Rules } from '../options';
import type { Principal } from '../principal';
import { RESULT_OPTION_RULES, REVEAL_RULE, ROUTE_RESULT_OPTION_RULES } from '../result';
import type { ResultOptions, Reveal, RouteResultOptions } from '../result';
import type { Schema, SchemaMode } from '../schema';

/** The arguments of a call, by name. */
export type Arguments = Record<string, unknown>;

/** The second parameter of a tool's hooks, such as `mapArguments` and `mapResponse`. */
export interface HookContext {
  /** The validated arguments, before `mapArguments`. */
  readonly args: Arguments;
  readonly principal: Principal;
  /** The `user` that `actAs` returned for this call. */
  readonly user: unknown;
}

/** Who may use an operation. Every stated condition must hold. */
export interface AccessRule {
  /** The caller needs all of these. */
  scopes?: readonly string[];
  /** The caller needs one of these. */
  roles?: readonly string[];
  /** Grants access only by returning `true`. */
  allow?: (principal: Principal) => boolean | Promise<boolean>;
}

/** Options that tools, resources and prompts share. */
export interface CommonOptions extends AccessRule {
  name: string;
  description: string;
  title?: string;
  icons?: Icon[];
  _meta?: Record<string, unknown>;
  /** The timeout of one call, overriding the endpoint's. */
  timeoutMs?: number;
  /** The member names that it returns on purpose, which are not redacted. `true` for all. */
  reveal?: Reveal;
}

/** Options that route tools and hand-written tools share. */
export interface ToolOptions<Args = Arguments> extends CommonOptions, ResultOptions {
  annotations?: ToolAnnotations;
  /** The groups that the tool belongs to. Default: the tags of its OpenAPI operation. */
  tags?: readonly string[];
  /** `'exact'` lists the validated input schema unchanged. Default: the endpoint's. */
  schemaMode?: SchemaMode;
  /** Listed to clients, and enforced. */
  outputSchema?: Schema;
  /** Asks the user before the tool runs. A function returns the question. */
  confirm?: boolean | ((args: Args) => string | Promise<string>);
  /** Runs as a task for clients that support tasks. With `'required'`, other clients are refused. */
  task?: boolean | 'required';
}

/** The tool options of a route. */
export interface RouteToolOptions extends ToolOptions, RouteResultOptions {}

/** Suggests values for one argument, given the typed prefix and the other arguments. */
export type Completer = (
  value: string,
  context: { principal: Principal; arguments: Record<string, string> },
) => readonly string[] | Promise<readonly string[]>;

/** The options of a prompt. */
export interface PromptOptions extends CommonOptions {
  /** By argument or template variable. An argument with an `enum` is completed from that. */
  complete?: Record<string, Completer | readonly string[]>;
}

/** Options that route resources and hand-written resources share. */
export interface ResourceOptions extends PromptOptions {
  /** A URI or, with `{name}` in it, a URI template. */
  uri: string;
  mimeType?: string;
}

const ICON_RULES = {
  src: is.text,
  mimeType: is.text,
  sizes: is.texts,
  theme: oneOf('light', 'dark'),
};

const ANNOTATION_RULES = {
  title: is.text,
  readOnlyHint: is.boolean,
  destructiveHint: is.boolean,
  idempotentHint: is.boolean,
  openWorldHint: is.boolean,
};

/** Whether `value` is a serializable object whose members satisfy those `rules` that name them. */
function isJsonObject(
  value: unknown,
  rules: Record<string, Rule> = {},
): value is Record<string, unknown> {
  try {
    const members = Object.entries(JSON.parse(JSON.stringify(value)) as object);
    return isRecord(value) && members.every(([key, member]) => rules[key]?.test(member) ?? true);
  } catch {
    return false;
  }
}

/** Validates {@link CommonOptions}. */
export const COMMON_RULES: Rules<CommonOptions> = {
  name: required({
    expected: '1 to 64 letters, digits, "_" or "-"',
    test: (value) => typeof value === 'string' && /^[\w-]{1,64}$/.test(value),
  }),
  description: required(is.text),
  title: is.text,
  // A client rejects a whole list for one malformed member.
  icons: {
    expected: 'an array of icons such as { src, mimeType?, sizes?, theme? }',
    test: (value) =>
      Array.isArray(value) && value.every((icon) => isJsonObject(icon, ICON_RULES) && icon.src),
  },
  _meta: { expected: 'an object that JSON can hold', test: (value) => isJsonObject(value) },
  timeoutMs: is.duration,
  reveal: REVEAL_RULE,
  scopes: is.texts,
  roles: is.texts,
  allow: is.function,
};

/** Validates {@link ToolOptions}. */
export const TOOL_RULES: Rules<ToolOptions> = {
  ...COMMON_RULES,
  ...RESULT_OPTION_RULES,
  annotations: {
    expected: 'an object whose hints are true or false',
    test: (value) => isJsonObject(value, ANNOTATION_RULES),
  },
  tags: is.texts,
  schemaMode: oneOf('portable', 'exact'),
  outputSchema: is.schema,
  confirm: either(is.boolean, is.function),
  task: oneOf(true, false, 'required'),
};

/** Validates {@link RouteToolOptions}. */
export const ROUTE_TOOL_RULES: Rules<RouteToolOptions> = {
  ...TOOL_RULES,
  ...ROUTE_RESULT_OPTION_RULES,
};

/** Validates {@link ResourceOptions}. */
export const RESOURCE_RULES: Rules<ResourceOptions> = {
  ...COMMON_RULES,
  uri: required({
    expected: 'a URI with a scheme, such as "docs://guide/{page}"',
    test: (value) => typeof value === 'string' && /^[a-z][a-z\d+.-]*:\S+$/i.test(value),
  }),
  mimeType: is.text,
  complete: is.object,
};
