import { readFileSync } from 'node:fs';
import { getErrorMessage } from '../../errors';
import { isRecord } from '../../json';
import { lazy } from '../../lazy';
import type { OpenApiObject } from './document';

const yaml = lazy(() => require('yaml') as typeof import('yaml'));

interface Converter {
  upgradeFromTwoToThree(document: OpenApiObject): OpenApiObject;
}

const converter = lazy((): Converter => {
  try {
    // A bundler follows only a literal `require()`.
    return require('@scalar/openapi-upgrader/2.0-to-3.0') as Converter;
  } catch {
    // jest's `require()` cannot load an ES module, and jest replaces `createRequire()` too. The
    // `process` of the main context leads to Node's own loader.
    const mainProcess = process
      .getBuiltinModule('node:vm')
      .runInThisContext('process') as NodeJS.Process;
    const requireNatively = mainProcess.getBuiltinModule('node:module').createRequire(__filename);
    return requireNatively('@scalar/openapi-upgrader/2.0-to-3.0') as Converter;
  }
});

// Generators repeat one anchor hundreds of times, which the parser's default limit of 100 rejects.
const YAML_OPTIONS = { merge: true, maxAliasCount: -1, logLevel: 'error' } as const;

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    // V8 gives no position for an unexpected token. JSON is YAML, and that parser always does.
    if (!/\(line \d+/.test(getErrorMessage(error)))
      yaml().parse(text, { schema: 'json', logLevel: 'error' });
    throw error;
  }
}

/**
 * Reads a JSON file or, unless its extension is `.json`, a YAML file.
 *
 * @throws If it cannot be read or parsed. A syntax error has the line.
 */
export function readDocumentFile(file: string): unknown {
  // TextDecoder strips a byte order mark.
  const text = new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file));
  return /\.json$/i.test(file) ? parseJson(text) : yaml().parse(text, YAML_OPTIONS);
}

/** @throws Unless `document` is a Swagger 2.0 or OpenAPI 3 document with `paths`. */
export function assertIsDocument(document: unknown): asserts document is OpenApiObject {
  if (!isRecord(document)) throw new Error('it is not an object');
  // YAML parses an unquoted `3.0` as a number.
  if (!/^3(?:\.|$)/.test(String(document.openapi)) && Number(document.swagger) !== 2) {
    throw new Error('it has no supported version, such as "openapi": "3.1.0" or "swagger": "2.0"');
  }
  if (!isRecord(document.paths)) throw new Error('it has no "paths" object');
}

/** Converts a Swagger 2.0 document to OpenAPI 3.0, and returns a later version as it is. */
export function upgradeDocument(document: OpenApiObject): OpenApiObject {
  if (document.openapi !== undefined) return document;
  // The converter modifies its argument, and would convert an object that is shared twice.
  const copy = JSON.parse(JSON.stringify(document)) as OpenApiObject;
  // It skips objects of another realm, such as a jest test's. A clone belongs to the main one.
  return converter().upgradeFromTwoToThree(structuredClone({ ...copy, swagger: '2.0' }));
}
