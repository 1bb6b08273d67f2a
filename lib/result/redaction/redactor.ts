import type { Log } from '../../logger';
import { quoteText } from '../../text';
import type { EndpointResultOptions, Reveal } from '../options';
import { parseJson } from '../output';
import type { ToolOutput } from '../output';
import { REDACTED, RedactionRules } from './rules';
import { CredentialScanner } from './scanner';

/** The options of an operation that redaction reads. */
export interface RedactionTarget {
  readonly name: string;
  readonly reveal?: Reveal;
}

const DELIMITER_BY_MIME_TYPE = new Map<string | undefined, string>([
  ['text/csv', ','],
  ['application/csv', ','],
  ['text/tab-separated-values', '\t'],
]);

/** Replaces the credentials in everything that one endpoint sends to a model. */
export class Redactor {
  readonly #keys: readonly string[];
  readonly #log: Log;
  readonly #defaultRules: RedactionRules;
  readonly #errorRules: RedactionRules;
  readonly #rulesByReveal = new WeakMap<readonly string[], RedactionRules>();

  /** Returns `undefined` for `redact: false`. */
  static create(redact: EndpointResultOptions['redact'], log: Log): Redactor | undefined {
    if (redact === false) return undefined;
    return new Redactor((typeof redact === 'object' && redact.keys) || [], log);
  }

  private constructor(keys: readonly string[], log: Log) {
    this.#keys = keys;
    this.#log = log;
    this.#defaultRules = new RedactionRules(keys, [], false);
    this.#errorRules = new RedactionRules(keys, [], true);
  }

  /** The rules for the results of `target`, or `undefined` if it reveals everything. */
  getRules({ reveal }: RedactionTarget): RedactionRules | undefined {
    if (reveal === undefined) return this.#defaultRules;
    if (reveal === true) return undefined;
    return this.#rulesByReveal.getOrInsertComputed(
      reveal,
      () => new RedactionRules(this.#keys, reveal, false),
    );
  }

  /** Returns `output` itself, with its source text, if it holds no credential. */
  redactOutput(output: ToolOutput, target: RedactionTarget): ToolOutput {
    const isError = output.type === 'raw' && 'isError' in output.result && output.result.isError;
    const rules = isError ? this.#errorRules : this.getRules(target);
    if (!rules) return output;
    const scanner = new CredentialScanner(rules);
    let redacted = redactPayload(output, rules, scanner);
    if (output.notes?.some((note) => rules.mayHoldCredential(note))) {
      redacted = { ...redacted, notes: output.notes.map((note) => scanner.redactText(note)) };
    }
    if (output.filename !== undefined) {
      redacted = { ...redacted, filename: scanner.redactText(output.filename) };
    }
    for (const path of scanner.redactedPaths) this.#logRedaction(target.name, path, output);
    return redacted;
  }

  /** Redacts a progress or log message of `target`. */
  redactMessage(message: string, target: RedactionTarget): string {
    const rules = this.getRules(target);
    return rules ? new CredentialScanner(rules).redactText(message) : message;
  }

  /** Redacts a JSON value that `target` sends, such as a sampling request. */
  redactValue<Value>(value: Value, target: RedactionTarget): Value {
    const rules = this.getRules(target);
    return rules ? redactJsonValue(value, rules, new CredentialScanner(rules)) : value;
  }

  /** Redacts an error message. `reveal` does not apply: no error returns a credential on purpose. */
  redactError(message: string): string {
    return new CredentialScanner(this.#errorRules).redactText(message);
  }

  #logRedaction(name: string, path: string, { type }: ToolOutput): void {
    const isUnnamed = path === '' || (type === 'raw' && !path.startsWith('structuredContent.'));
    const memberName = path.slice(path.lastIndexOf('.') + 1);
    const subject = isUnnamed ? 'A credential in the text' : quoteText(path, 200);
    const reveal = isUnnamed || memberName === REDACTED ? 'true' : `[${quoteText(memberName)}]`;
    // Ids as keys would make a new path, and so a new warning, for every record.
    this.#log.warnOnce(
      'MCP_REDACTED',
      `${subject.replace(/(?<=[".])[\w-]*\d[\w-]*\./g, '*.')} was redacted in a result of "${name}". ` +
        `If the model should see it, set reveal: ${reveal}.`,
    );
  }
}

function redactPayload(
  output: ToolOutput,
  rules: RedactionRules,
  scanner: CredentialScanner,
): ToolOutput {
  switch (output.type) {
    case 'json': {
      if (!rules.mayHoldCredential(output.text)) return output;
      const text = scanner.redactJson(output.text);
      return scanner.redactedPaths.size === 0 ? output : { ...output, ...parseJson(text) };
    }
    case 'text': {
      // Spreadsheets in many locales separate the cells of a CSV file with semicolons.
      const declared = DELIMITER_BY_MIME_TYPE.get(output.mimeType);
      const delimiter = declared === ',' && /^[^,;\n]*;/.test(output.text) ? ';' : declared;
      const table = delimiter ? scanner.redactTable(output.text, delimiter) : output.text;
      const text = scanner.redactText(table);
      return text === output.text ? output : { ...output, text };
    }
    case 'raw': {
      const result = redactJsonValue(output.result, rules, scanner);
      return result === output.result ? output : { ...output, result };
    }
    default:
      return output;
  }
}

function redactJsonValue<Value>(
  value: Value,
  rules: RedactionRules,
  scanner: CredentialScanner,
): Value {
  const json = JSON.stringify(value);
  return rules.mayHoldCredential(json) ? (JSON.parse(scanner.redactJson(json)) as Value) : value;
}

/** The dotted path of the first string in `value` that holds `[REDACTED]`, if there is one. */
export function findPlaceholder(value: unknown): string | undefined {
  if (typeof value === 'string') return value.includes(REDACTED) ? '' : undefined;
  if (typeof value !== 'object' || value === null) return undefined;
  for (const [key, member] of Object.entries(value)) {
    const path = key.includes(REDACTED) ? '' : findPlaceholder(member);
    if (path !== undefined) return path === '' ? key : `${key}.${path}`;
  }
  return undefined;
}
