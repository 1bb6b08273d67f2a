// A flat parser, which is Express 5's default, reads `ids=12` as a string and has no notation for a
// one-item array. A handler's `ids.includes('1')` would then match a substring.
import type { IncomingMessage } from 'node:http';
import { isRecord } from '../json';

/** Wraps the strings that `fields` has under `names` in arrays. Returns whether there were any. */
export function restoreArrays(fields: unknown, names: readonly string[]): boolean {
  if (!isRecord(fields)) return false;
  const scalarNames = names.filter((name) => typeof fields[name] === 'string');
  for (const name of scalarNames) fields[name] = [fields[name]];
  return scalarNames.length > 0;
}

/** Makes the fields `names` of `req.query` arrays. Call it before the app receives `req`. */
export function restoreQueryArrays(req: IncomingMessage, names: readonly string[]): void {
  // Express 5 parses in a getter of the prototype, and Express 4 assigns the property once.
  const hasInheritedQuery = (): boolean => 'query' in Object.getPrototypeOf(req);
  Object.defineProperty(req, 'query', {
    configurable: true,
    enumerable: true,
    get() {
      const query: unknown = Reflect.get(Object.getPrototypeOf(req) as object, 'query', req);
      restoreArrays(query, names);
      return query;
    },
    set(value: unknown) {
      if (hasInheritedQuery()) return;
      restoreArrays(value, names);
      Object.defineProperty(req, 'query', { value, writable: true });
    },
  });
}
