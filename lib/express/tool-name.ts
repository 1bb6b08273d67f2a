import { hash } from 'node:crypto';
import { formatPattern, stringifyPattern } from '../http';
import type { PathPattern } from '../http';

const MAX_NAME_LENGTH = 64;
const DIGEST_LENGTH = 6;
/** A segment that a name represents without loss. In a name, `by` introduces a parameter. */
const PLAIN_SEGMENT = /^(?!by$)(?:[a-z\d-]+|\{[a-z\d]*\})$/i;

/** The route that a name is generated for. */
export interface NamedRoute {
  readonly method: string;
  readonly pattern: PathPattern;
}

const toCamelCase = (name: string): string =>
  name.replace(/[^a-z\d]+(.?)/gi, (_, letter: string) => letter.toUpperCase());

const replaceInvalidCharacters = (text: string): string =>
  text
    .split(/[^\w-]+/)
    .filter(Boolean)
    .join('_');

/** Makes `name` specific to `route`, within the length limit. */
export function appendRouteDigest(name: string, { method, pattern }: NamedRoute): string {
  const digest = hash('sha256', `${method} ${formatPattern(pattern)}`).slice(0, DIGEST_LENGTH);
  return `${name.slice(0, MAX_NAME_LENGTH - DIGEST_LENGTH - 1)}_${digest}`;
}

/**
 * Generates a valid tool name from `operationId` or else from the method and path, as in
 * `get_posts_by_id`. It depends on no other route: a path that could produce another path's name
 * always gets a digest.
 */
export function generateToolName(route: NamedRoute, operationId = ''): string {
  let name = replaceInvalidCharacters(operationId);
  let isAmbiguous = false;
  if (!/[a-z]/i.test(name)) {
    const template = stringifyPattern(route.pattern, (token) => `{${toCamelCase(token.name)}}`);
    const segments = template.split('/').filter(Boolean);
    const words = segments.join('/').replaceAll('{', '/by/') || 'root';
    name = replaceInvalidCharacters(`${route.method.toLowerCase()}/${words}`);
    isAmbiguous = segments.length === 0 || !segments.every((text) => PLAIN_SEGMENT.test(text));
  }
  return isAmbiguous || name.length > MAX_NAME_LENGTH ? appendRouteDigest(name, route) : name;
}
