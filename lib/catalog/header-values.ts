import { isRecord } from '../json';
import { getAliases, getHeaderArguments } from '../schema';
import type { Operation } from './operation';
import type { Arguments } from './options';

/** A value that the client must have repeated in a header. */
export interface HeaderValue {
  readonly headerName: string;
  readonly path: readonly string[];
  readonly value: unknown;
}

/** The values in `args`, as they were sent, that the schema of `tool` marks with `x-mcp-header`. */
export function findHeaderValues(tool: Operation, args: Arguments): HeaderValue[] {
  const { schema } = tool.getInput();
  return getHeaderArguments(schema).flatMap(({ headerName, path }): HeaderValue[] => {
    const [name = '', ...keys] = path;
    let value = args[name] ?? args[getAliases(schema).get(name) ?? name];
    for (const key of keys) {
      // Validation would parse JSON text into an object, whose member no header has repeated.
      if (typeof value === 'string') return [{ headerName, path, value: undefined }];
      value = isRecord(value) ? value[key] : undefined;
    }
    return value == null ? [] : [{ headerName, path, value }];
  });
}
