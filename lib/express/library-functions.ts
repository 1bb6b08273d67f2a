// A bundler renames functions, and only a library's own may be called with a mock request. So a
// mounted function is compared with one that the same library creates on demand: two closures of
// one function literal have the same text, however it was compiled. That text is never interpreted.
import { lazy } from '../lazy';

type AnyFunction = (...args: never[]) => unknown;

/** The format that a body parser reads. */
export type ParserFormat = 'json' | 'form' | 'multipart' | 'text' | 'raw';

/** The exports of body-parser, which Express repeats, or of multer. */
type ParserModule = (() => { none(): AnyFunction }) &
  Partial<Record<'json' | 'urlencoded' | 'text' | 'raw', (options: object) => AnyFunction>>;

/** Equal for the closures of one function literal. */
export const getLiteralKey = (fn: AnyFunction): string => Function.prototype.toString.call(fn);

const BODY_PARSER_FORMATS = { json: 'json', urlencoded: 'form', text: 'text', raw: 'raw' } as const;
const PARSER_MODULE_PATH = /[\\/](body-parser|multer)[\\/]index\.js$/;

const formatsByLiteral = new Map<string, ParserFormat>();
const knownModules = new WeakSet<object>();

function registerParsers(packageName: string, factories: ParserModule): void {
  if (typeof factories !== 'function' || knownModules.has(factories)) return;
  knownModules.add(factories);
  if (packageName === 'multer') {
    formatsByLiteral.set(getLiteralKey(factories().none()), 'multipart');
    return;
  }
  for (const [factoryName, format] of Object.entries(BODY_PARSER_FORMATS)) {
    const parser = factories[factoryName as keyof typeof BODY_PARSER_FORMATS]?.({
      extended: false,
    });
    if (parser) formatsByLiteral.set(getLiteralKey(parser), format);
  }
}

/**
 * Registers the parser packages that are installed, for when the module cache lacks them. A bundler
 * resolves each `require` to the app's copy, and tolerates a missing one inside `try`.
 */
export const registerInstalledParsers = lazy((): void => {
  try {
    registerParsers('express', require('express') as ParserModule);
  } catch {
    // The app uses Connect.
  }
  try {
    registerParsers('body-parser', require('body-parser') as ParserModule);
  } catch {
    // The app has only the parsers of Express.
  }
  try {
    registerParsers('multer', require('multer') as ParserModule);
  } catch {
    // The app accepts no uploads.
  }
});

/** Registers every copy of the parser packages that the process has loaded so far. */
export function registerLoadedParsers(): void {
  // A bundled module has no file of its own.
  if (typeof module.filename !== 'string') registerInstalledParsers();
  const cache = (require.cache as NodeJS.Dict<NodeJS.Module> | undefined) ?? {};
  for (const path of Object.keys(cache)) {
    const packageName = PARSER_MODULE_PATH.exec(path)?.[1];
    if (packageName) registerParsers(packageName, cache[path]?.exports as ParserModule);
  }
}

/** The format of `fn`, if a package that {@link registerLoadedParsers} found has created it. */
export function findParserFormat(fn: AnyFunction): ParserFormat | undefined {
  return formatsByLiteral.get(getLiteralKey(fn));
}

/** An Express app. */
export interface SubAppOwner {
  readonly use?: (subApp: object) => void;
}

const subAppWrappers = new WeakMap<object, AnyFunction | undefined>();

/** A function like the one that `app.use(subApp)` mounts. It is created for a mock app. */
export function getSubAppWrapper({ use }: SubAppOwner): AnyFunction | undefined {
  if (!use) return undefined;
  return subAppWrappers.getOrInsertComputed(use, () => {
    let wrapper: AnyFunction | undefined;
    const noop = (): void => {};
    const router = { stack: [], use: (_path: string, fn: AnyFunction) => (wrapper = fn) };
    const subApp = Object.assign(() => {}, { handle: noop, set: noop, emit: noop });
    try {
      use.call({ router, _router: router, lazyrouter: noop }, subApp);
    } catch {
      // Instrumentation that wraps `use` may expect a real router.
    }
    return wrapper;
  });
}
