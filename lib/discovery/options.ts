import { SetupError } from '../errors';
import { checkOptions, either, is } from '../options';
import type { Rule, Rules } from '../options';

/** The directories and packages to load definitions from. Nothing else is loaded. */
export interface DiscoverOptions {
  /**
   * Directories of modules: each `<module>/mcp/*` script is loaded. A relative path is resolved
   * against the directory of the entry file, then that of the app's package.json.
   */
  dirs?: readonly string[];
  /** Packages that declare a provider, or `true` for those among the app's direct dependencies. */
  packages?: boolean | readonly string[];
  /**
   * Caches directory listings: `true` for `node_modules/.cache/express-mcp-endpoint`, or the path
   * of a `.json` file or a directory. By default only the `warmup` command writes a cache. With
   * `false`, none is read or written.
   */
  cache?: boolean | string;
}

const PACKAGE_NAME = /^(?:@[\w~-][\w.~-]*\/)?[\w~-][\w.~-]*$/;

const PACKAGE_NAMES: Rule = {
  expected: 'an array of package names with no version or path, such as ["@acme/shop"]',
  test: (value) =>
    is.texts.test(value) && (value as string[]).every((name) => PACKAGE_NAME.test(name)),
};

const RULES: Rules<DiscoverOptions> = {
  dirs: { ...is.texts, expected: 'an array of directories, such as ["./modules"]' },
  packages: either(is.boolean, PACKAGE_NAMES),
  cache: either(is.boolean, { ...is.text, expected: 'a path' }),
};

/**
 * Validates the `discover` option of `mcpEndpoint()`.
 *
 * @throws {SetupError} `MCP_BAD_OPTION`
 */
export function checkDiscover(options: DiscoverOptions): void {
  const subject = 'The "discover" option of mcpEndpoint()';
  checkOptions(subject, options, RULES);
  if (options.dirs === undefined && options.packages === undefined) {
    throw new SetupError('MCP_BAD_OPTION', `${subject} requires "dirs" or "packages".`);
  }
}
