// Query and body parsers keep their options in closures, so this file determines their behaviour by
// calling them with mock requests.
import { parse as parseFlatQuery } from 'node:querystring';
import { Readable } from 'node:stream';
import type { BodyParser, BodyParsers, QueryParser } from '../http';
import {
  getLayerHandler,
  getReplacedName,
  getRouterStack,
  isExpress4,
  isExpressApp,
} from './layers';
import type { Layer, RouterOwner } from './layers';
import { findParserFormat, getLiteralKey, registerInstalledParsers } from './library-functions';
import type { ParserFormat } from './library-functions';

type UntypedMiddleware = (req: object, res: object, next: (error?: unknown) => void) => void;

/** The names of the functions that body-parser and multer return, for a layer that has lost its own. */
const FORMATS_BY_FUNCTION_NAME = new Map<string | undefined, ParserFormat>([
  ['jsonParser', 'json'],
  ['urlencodedParser', 'form'],
  ['multerMiddleware', 'multipart'],
  ['textParser', 'text'],
  ['rawParser', 'raw'],
]);

const listMediaTypes = (type: string, subtypes: string): string[] =>
  subtypes.split(' ').map((subtype) => `${type}/${subtype}`);

const FORM_MEDIA_TYPE = 'application/x-www-form-urlencoded';
const TEXT_MEDIA_TYPES = [
  ...listMediaTypes('text', 'plain csv markdown html xml yaml calendar tab-separated-values'),
  ...listMediaTypes('application', 'xml yaml x-ndjson graphql sql json'),
];
/** The media types to test a parser with, in order of preference. */
const CANDIDATE_MEDIA_TYPES: Record<ParserFormat, string[]> = {
  json: listMediaTypes(
    'application',
    'json vnd.api+json merge-patch+json json-patch+json ld+json hal+json scim+json',
  ),
  form: [FORM_MEDIA_TYPE],
  multipart: [],
  text: TEXT_MEDIA_TYPES,
  raw: ['application/octet-stream', ...TEXT_MEDIA_TYPES],
};

const extendedFlagsByLayer = new WeakMap<Layer, Promise<boolean>>();

function invokeLayer(layer: Layer, req: object, next: (error?: unknown) => void): void {
  (getLayerHandler(layer) as UntypedMiddleware)(req, {}, next);
}

function getParserFormat(layer: Layer): ParserFormat | undefined {
  // The modules of `jest.isolateModules()` are in no cache. The name only prompts a comparison.
  const handler = getLayerHandler(layer);
  if (FORMATS_BY_FUNCTION_NAME.has(handler.name) && !findParserFormat(handler))
    registerInstalledParsers();
  return findParserFormat(handler) ?? FORMATS_BY_FUNCTION_NAME.get(getReplacedName(layer));
}

/** Whether `layer` is a middleware of body-parser or multer. */
export function isBodyParser(layer: Layer): boolean {
  return getParserFormat(layer) !== undefined;
}

/** If body-parser accepts the type, it rejects an unknown encoding synchronously, without reading. */
function acceptsMediaType(layer: Layer, type: string): boolean {
  const headers = { 'content-type': type, 'content-length': '1', 'content-encoding': 'unknown' };
  let isAccepted = false;
  try {
    invokeLayer(layer, { headers }, (error) => (isAccepted = Boolean(error)));
  } catch {
    // The parser's `type` option is a function that requires a real request.
  }
  return isAccepted;
}

function detectExtendedForms(layer: Layer): Promise<boolean> {
  const form = Buffer.from('a[b]=1');
  const headers = { 'content-type': FORM_MEDIA_TYPE, 'content-length': String(form.length) };
  const req: Readable & { body?: { a?: unknown } } = Object.assign(Readable.from([form]), {
    headers,
  });
  return new Promise((resolve) => {
    invokeLayer(layer, req, () => resolve(req.body?.a !== undefined));
  });
}

/** Finds the last body parser of each format in a middleware chain that ends with the handler. */
export function detectBodyParsers(chain: readonly Layer[]): BodyParsers {
  const parsers: Partial<Record<ParserFormat, BodyParser & { layer: Layer }>> = {};
  for (const layer of chain) {
    const format = getParserFormat(layer);
    if (!format) continue;
    const mediaType = CANDIDATE_MEDIA_TYPES[format].find((type) => acceptsMediaType(layer, type));
    if (mediaType || !parsers[format]) parsers[format] = { layer, mediaType };
  }
  const { form } = parsers;
  return {
    ...parsers,
    form: form && {
      mediaType: form.mediaType,
      isExtended: () => extendedFlagsByLayer.getOrInsertComputed(form.layer, detectExtendedForms),
    },
  };
}

/** The layer in which Express 4 sets `req.query`. It is the first in the router of a mock app. */
function findQueryLayer(app: RouterOwner): Layer | undefined {
  const mockApp: RouterOwner & Record<string, unknown> = { enabled: () => false, get: () => {} };
  (app.lazyrouter as () => void).call(mockApp);
  const reference = getRouterStack(mockApp._router)![0]!;
  const referenceKey = getLiteralKey(getLayerHandler(reference));
  return getRouterStack(app)?.find(
    (layer) =>
      layer.name === reference.name && getLiteralKey(getLayerHandler(layer)) === referenceKey,
  );
}

/** The function that produces `req.query` for a route of `app`, which is `root` or a sub-app. */
export function createQueryParser(root: RouterOwner, app: RouterOwner): QueryParser {
  if (!isExpressApp(root)) return parseFlatQuery;
  if (!isExpress4(root)) {
    return (text) => (app.set?.('query parser fn') as QueryParser | undefined)?.(text);
  }
  // Express 4 parses once, in the root app, with the setting that it had at its first use().
  const queryLayer = findQueryLayer(root);
  return (text) => {
    const req: { url: string; query?: unknown } = { url: `/?${text}` };
    if (queryLayer) invokeLayer(queryLayer, req, () => {});
    return req.query;
  };
}
