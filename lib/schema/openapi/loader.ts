import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { getErrorMessage, SetupError } from '../../errors';
import { isRecord } from '../../json';
import type { Diagnostic } from '../../logger';
import type { Rule } from '../../options';
import { findProject } from '../../project';
import { withTimeout } from '../../timeout';
import type { OpenApiObject } from './document';
import { assertIsDocument, readDocumentFile, upgradeDocument } from './document-formats';

/** The `openapi` option: a document, a JSON or YAML file, or a function that returns a document. */
export type OpenApiOption = object | string | URL | (() => object | Promise<object>);

/** The result of loading. It has neither member until the first attempt has ended. */
export interface OpenApiState {
  /** In the format of OpenAPI 3. */
  readonly document?: OpenApiObject;
  readonly failure?: Diagnostic;
}

const RETRY_INTERVAL_MS = 5000;

/** Validates the type of an {@link OpenApiOption}. */
export const OPENAPI_RULE: Rule = {
  expected:
    'a document, the path of a JSON or YAML file, or a function that returns a document, such as ' +
    'one that fetches a URL, parses text or awaits a promise',
  test: (value) => {
    if (value instanceof URL) return value.protocol === 'file:';
    if (typeof value === 'string') return !/^\s*(?:$|\{|https?:\/\/)|\n/i.test(value);
    return typeof value === 'function' || (isRecord(value) && typeof value.then !== 'function');
  },
};

function resolveFile(option: OpenApiOption): string | undefined {
  if (option instanceof URL) return fileURLToPath(option);
  // A client starts a stdio server in a working directory of its own choice.
  return typeof option === 'string' ? path.resolve(findProject().root, option) : undefined;
}

/** A parser's message may go on to quote the source text. */
const formatCause = (error: unknown): string =>
  getErrorMessage(error).replace(/[.:]?(?:\n[^]*)?$/, '');

/** Provides the document of the `openapi` option. */
export class OpenApiLoader {
  readonly #getDocument: () => unknown;
  readonly #timeoutMs: number;
  #state: OpenApiState = {};
  #nextAttemptTime = Infinity;

  /**
   * @param timeoutMs Bounds a function.
   * @throws `MCP_BAD_OPENAPI` for an invalid document or file. A function is not called yet.
   */
  constructor(option: OpenApiOption, timeoutMs: number) {
    this.#timeoutMs = timeoutMs;
    if (typeof option === 'function') {
      this.#getDocument = option as () => unknown;
      return;
    }
    const file = resolveFile(option);
    try {
      const document = file === undefined ? option : readDocumentFile(file);
      assertIsDocument(document);
      this.#getDocument = () => document;
    } catch (error) {
      const subject = file === undefined ? 'document' : `file ${file}`;
      const message = `The "openapi" ${subject} cannot be used: ${formatCause(error)}.`;
      throw new SetupError('MCP_BAD_OPENAPI', message, { cause: error });
    }
  }

  /** Returns the same object until an attempt ends. After a failure, it starts another at intervals. */
  getState(): OpenApiState {
    if (this.#state.failure && Date.now() >= this.#nextAttemptTime) void this.loadDocument();
    return this.#state;
  }

  /** Obtains and converts the document. It never rejects. */
  async loadDocument(): Promise<void> {
    this.#nextAttemptTime = Infinity;
    const getDocument = this.#getDocument;
    try {
      const document = await withTimeout(getDocument(), this.#timeoutMs, 'its function');
      assertIsDocument(document);
      this.#state = { document: upgradeDocument(document) };
    } catch (error) {
      const message = `Every route is withheld, since the "openapi" document cannot be used: ${formatCause(error)}.`;
      this.#state = { failure: { code: 'MCP_BAD_OPENAPI', message } };
      this.#nextAttemptTime = Date.now() + RETRY_INTERVAL_MS;
    }
  }
}
