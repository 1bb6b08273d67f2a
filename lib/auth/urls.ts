const LOOPBACK_HOSTNAME = /^(?:localhost|.+\.localhost|127\.\d+\.\d+\.\d+|\[::1\])$/;

/** Parses `value` if it is a string that holds an absolute URL. */
export function parseUrl(value: unknown): URL | null {
  return typeof value === 'string' ? URL.parse(value) : null;
}

/** Whether `value` is an HTTP or HTTPS URL with a loopback host. */
export function isLoopbackUrl(value: unknown): boolean {
  const url = parseUrl(value);
  const isHttp = url?.protocol === 'http:' || url?.protocol === 'https:';
  return isHttp && LOOPBACK_HOSTNAME.test(url.hostname);
}

/** Whether `value` is an HTTPS or loopback URL, whose traffic an intermediary cannot modify. */
export function isSecureUrl(value: unknown): value is string {
  return parseUrl(value)?.protocol === 'https:' || isLoopbackUrl(value);
}
