import { getErrorMessage } from '../../errors';
import { Bundler } from '../json-schema/bundle';
import { RefResolver } from '../json-schema/references';
import type { Description, JsonSchema } from '../types';
import { dereferenceObject, toObjectList, type OpenApiObject } from './document';
import { ParameterSchemaBuilder } from './parameters';
import { getOperationIndex, getTemplateVariables, type OpenApiOperation } from './paths';
import { convertRequestBody, type RequestBodyInput } from './request-body';
import { createRequestTransform } from './request-schema';

/** The request schemas and serialization rules of an OpenAPI operation. */
export interface OperationInput extends Description, Omit<RequestBodyInput, 'body'> {
  /** The item separator of each query array that is serialized as one value. */
  readonly delimiters: ReadonlyMap<string, string>;
}

/** The state that all routes share for one document. */
interface IndexedDocument {
  readonly resolver: RefResolver;
  readonly bundler: Bundler;
  readonly inputsByRoute: Map<string, OperationInput | undefined>;
}

// Any other header may carry identity, so a model sets it only through `input.headers`.
const ARGUMENT_HEADER = /^(?:if-match|if-none-match|idempotency-key|accept-language)$/i;
const NO_PARAMETERS: JsonSchema = { type: 'object' };

const indexedDocuments = new WeakMap<OpenApiObject, IndexedDocument>();

function indexDocument(document: OpenApiObject): IndexedDocument {
  const resolver = new RefResolver(document);
  return {
    resolver,
    bundler: new Bundler(document, createRequestTransform(document, resolver)),
    inputsByRoute: new Map(),
  };
}

function convertOperation(
  { resolver, bundler }: IndexedDocument,
  { path, pathItem, operationObject: operation }: OpenApiOperation,
  template: string,
): OperationInput {
  const warnings: string[] = [];
  function catchAsWarning<Value>(subject: string, convert: () => Value): Value | undefined {
    try {
      return convert();
    } catch (error) {
      warnings.push(
        `${subject} of the OpenAPI operation cannot be used: ${getErrorMessage(error)}`,
      );
      return undefined;
    }
  }

  // An operation's parameter overrides the Path Item's with the same name and location.
  const parameters = new Map<string, OpenApiObject>();
  for (const value of [pathItem.parameters, operation.parameters].flatMap(toObjectList)) {
    const parameter = catchAsWarning('a parameter', () => dereferenceObject(resolver, value));
    if (parameter) parameters.set(JSON.stringify([parameter.in, parameter.name]), parameter);
  }

  // Path parameters are paired from the end, since a base path may have variables of its own.
  const routeNames = getTemplateVariables(template).reverse();
  const documentNames = getTemplateVariables(path).reverse();
  const pathBuilder = new ParameterSchemaBuilder(resolver, bundler);
  const queryBuilder = new ParameterSchemaBuilder(resolver, bundler);
  const headerBuilder = new ParameterSchemaBuilder(resolver, bundler);
  for (const parameter of parameters.values()) {
    const { name, in: location } = parameter;
    if (typeof name !== 'string') continue;
    catchAsWarning(`the parameter "${name}"`, () => {
      if (location === 'query') queryBuilder.addParameter(name, parameter);
      if (location === 'querystring') queryBuilder.addQueryString(parameter);
      if (location === 'header' && ARGUMENT_HEADER.test(name)) {
        headerBuilder.addParameter(name, parameter);
      }
      if (location === 'path') {
        pathBuilder.addParameter(routeNames[documentNames.indexOf(name)] ?? name, parameter);
      }
    });
  }

  const requestBody = catchAsWarning('the body', () =>
    convertRequestBody(dereferenceObject(resolver, operation.requestBody), resolver, bundler),
  );
  return {
    source: 'openapi',
    // An operation without parameters is still a source: it states that there are none.
    params: pathBuilder.buildSchema() ?? NO_PARAMETERS,
    headers: headerBuilder.buildSchema(),
    query: queryBuilder.buildSchema(),
    delimiters: queryBuilder.delimiters,
    ...requestBody,
    warnings,
    error: warnings[0],
  };
}

/**
 * Finds and converts the operation of `document` that matches a route, cached by document identity.
 * A parameter or body that cannot be converted becomes a warning.
 */
export function getOperationInput(
  document: object,
  method: string,
  template: string,
): OperationInput | undefined {
  const indexed = indexedDocuments.getOrInsertComputed(document as OpenApiObject, indexDocument);
  return indexed.inputsByRoute.getOrInsertComputed(`${method} ${template}`, () => {
    const entry = getOperationIndex(document).findOperation(method, template);
    return entry && convertOperation(indexed, entry, template);
  });
}
