// A parser that another middleware calls has no layer, so the router scan cannot find it. It shows
// only during a request, when it tests whether the body is left for it to read.
import type { IncomingMessage } from 'node:http';

/** body-parser 1 reads `_body` first. Version 2 calls on-finished, which reads `upgrade`. */
const PARSER_STATE_KEYS = ['_body', 'upgrade'];

type TypeTest = (this: unknown, ...types: unknown[]) => unknown;

function observeReads(req: IncomingMessage, key: string, onRead: () => void): void {
  let value: unknown = Reflect.get(req, key);
  Object.defineProperty(req, key, {
    configurable: true,
    // Code that copies every property of the request is not a parser.
    enumerable: false,
    get() {
      onRead();
      return value;
    },
    set(newValue: unknown) {
      value = newValue;
    },
  });
}

/** Calls `onParser` whenever body-parser receives `req`, or `req.is()` is asked about JSON. */
export function observeParsers(
  req: IncomingMessage & { is?: TypeTest },
  onParser: () => void,
): void {
  for (const key of PARSER_STATE_KEYS) observeReads(req, key, onParser);
  const { is: testType } = req;
  if (!testType) return;
  const value: TypeTest = function (...types) {
    const result = testType.apply(this, types);
    if (!result && types.flat().some((type) => /json/i.test(String(type)))) onParser();
    return result;
  };
  Object.defineProperty(req, 'is', { value, configurable: true, writable: true });
}
