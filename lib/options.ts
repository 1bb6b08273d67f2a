import { SetupError } from './errors';
import { isRecord } from './json';

/** What one option accepts. `expected` completes the sentence "… must be". */
export interface Rule {
  readonly expected: string;
  readonly test: (value: unknown) => boolean;
  readonly required?: true;
}

/** A rule for every key of an options type, so that the compiler keeps the two consistent. */
export type Rules<Options> = { readonly [Key in keyof Required<Options>]: Rule };

const isText = (value: unknown): boolean => typeof value === 'string' && value.trim() !== '';
const isFunction = (value: unknown): boolean => typeof value === 'function';

/** The rules for common option types. */
export const is = {
  boolean: { expected: 'true or false', test: (value) => typeof value === 'boolean' },
  text: { expected: 'a non-empty string', test: isText },
  texts: {
    expected: 'an array of non-empty strings',
    test: (value) => Array.isArray(value) && value.every(isText),
  },
  array: { expected: 'an array', test: Array.isArray },
  object: { expected: 'an object', test: isRecord },
  function: { expected: 'a function', test: isFunction },
  count: {
    expected: 'a positive integer',
    test: (value) => Number.isSafeInteger(value) && (value as number) > 0,
  },
  // Node fires a timer at once when its delay does not fit in 32 bits.
  duration: {
    expected: 'a number of milliseconds from 1 to 2147483647',
    test: (value) => typeof value === 'number' && value >= 1 && value < 2 ** 31,
  },
  schema: {
    expected: 'a schema',
    test: (value) => isFunction(value) || (typeof value === 'object' && value !== null),
  },
  logger: {
    expected: 'an object with warn() and error(), such as console',
    test: (value) => isRecord(value) && isFunction(value.warn) && isFunction(value.error),
  },
  path: {
    expected: 'a literal path that starts with "/", such as "/mcp"',
    test: (value) => typeof value === 'string' && /^\/[^\s?#*:]*$/.test(value),
  },
} as const satisfies Record<string, Rule>;

/** Makes an option mandatory. */
export function required(rule: Rule): Rule {
  return { ...rule, required: true };
}

/** Accepts a value that any of `rules` accepts. */
export function either(...rules: Rule[]): Rule {
  return {
    expected: rules.map((rule) => rule.expected).join(', or '),
    test: (value) => rules.some((rule) => rule.test(value)),
  };
}

/** Accepts exactly these values. */
export function oneOf(...values: unknown[]): Rule {
  return {
    expected: values.map((value) => JSON.stringify(value)).join(' or '),
    test: (value) => values.includes(value),
  };
}

/**
 * Throws on an unknown, missing or ill-typed option; `undefined` means absent. Values stay out of
 * the messages, since some are secrets.
 */
export function checkOptions<Options>(
  where: string,
  options: Options,
  rules: Rules<NoInfer<Options>>,
): void {
  if (!isRecord(options)) throw new SetupError('MCP_BAD_OPTION', `${where} takes an object.`);
  if (isRecord(options.headers) && 'socket' in options) {
    throw new SetupError('MCP_NOT_CALLED', `${where} was mounted without being called: add "()".`);
  }
  const known: Record<string, Rule> = rules;
  for (const key of Object.keys(options)) {
    if (Object.hasOwn(known, key) || options[key] === undefined) continue;
    const names = Object.keys(known).join(', ');
    throw new SetupError('MCP_BAD_OPTION', `${where} has no option "${key}". It takes: ${names}.`);
  }
  for (const [key, rule] of Object.entries(known)) {
    if (options[key] === undefined ? !rule.required : rule.test(options[key])) continue;
    throw new SetupError('MCP_BAD_OPTION', `${where}: "${key}" must be ${rule.expected}.`);
  }
}
