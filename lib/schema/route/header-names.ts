// RFC 9110, section 5.1.
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;

/** Headers that frame the message, or that change how it is decoded or routed. */
const RESERVED_HEADER =
  /^(?:connection|content-(?:encoding|length|type)|expect|host|keep-alive|te|trailer|transfer-encoding|upgrade|x-(?:http-)?method(?:-override)?|__proto__)$/i;

/** Whether `name` is a syntactically valid header name. */
export function isHeaderName(name: unknown): name is string {
  return typeof name === 'string' && HEADER_NAME.test(name);
}

/** Whether a tool may set the request header `name`, as an argument or as a constant. */
export function isSettableHeader(name: string): boolean {
  return isHeaderName(name) && !RESERVED_HEADER.test(name);
}
