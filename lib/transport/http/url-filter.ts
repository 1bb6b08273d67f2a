import type { IncomingMessage } from 'node:http';
import { createToolFilter } from '../../catalog';
import type { ToolFilter } from '../../catalog';
import { quoteText } from '../../text';
import { HttpError } from './error-handler';

const TRUE_VALUES = new Set(['true', '1', 'yes', '']);
const FALSE_VALUES = new Set(['false', '0', 'no']);

/** Reads `?tags=a,b&readonly=true`. Other parameters may be a gateway's, and are ignored. */
export function parseUrlFilter({ url = '' }: IncomingMessage): ToolFilter | undefined {
  const queryStart = url.indexOf('?');
  if (queryStart === -1) return undefined;
  const tagLists: string[] = [];
  let isReadOnly = false;
  for (const [name, value] of new URLSearchParams(url.slice(queryStart))) {
    // Ignoring `readOnly` or `read-only` would leave the connection able to write.
    const key = name.toLowerCase().replace(/[^a-z]/g, '');
    if (key === 'tags' || key === 'tag') tagLists.push(value);
    else if (key === 'readonly') isReadOnly = parseBoolean(name, value) || isReadOnly;
  }
  return createToolFilter(tagLists, isReadOnly);
}

function parseBoolean(name: string, value: string): boolean {
  const text = value.trim().toLowerCase();
  if (TRUE_VALUES.has(text) || FALSE_VALUES.has(text)) return TRUE_VALUES.has(text);
  const parameter = `The URL parameter ${quoteText(name)}`;
  throw new HttpError(400, `${parameter} must be true or false, not ${quoteText(value)}.`);
}
