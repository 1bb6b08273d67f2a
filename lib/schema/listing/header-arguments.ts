import { getSubschemas, mapSubschemas, type Subschema } from '../json-schema/keywords';
import { isHeaderName } from '../route/header-names';
import type { JsonSchema } from '../types';

/** Has a client of 2026-07-28 repeat an argument in the header `Mcp-Param-<value>`. */
const HEADER_KEYWORD = 'x-mcp-header';

const HEADER_TYPES = new Set<unknown>(['string', 'integer', 'boolean']);

/** An argument with a valid `x-mcp-header`. */
export interface HeaderArgument {
  readonly headerName: string;
  /** The property names from the root to the argument. */
  readonly path: readonly string[];
}

/** The `x-mcp-header` annotations of a listed schema. */
export interface HeaderScan {
  /** The schema without the invalid ones, since a client drops a tool that has any. */
  readonly schema: JsonSchema;
  readonly headerArguments: readonly HeaderArgument[];
  /** One phrase for each invalid one, starting with its property path. */
  readonly problems: readonly string[];
}

const hasHeaderCache = new WeakMap<JsonSchema, boolean>();

function hasHeader(schema: JsonSchema): boolean {
  return hasHeaderCache.getOrInsertComputed(
    schema,
    () => HEADER_KEYWORD in schema || getSubschemas(schema).some(hasHeader),
  );
}

/** Checks each `x-mcp-header` in `root`, outside its `$defs`, by the rules that clients apply. */
export function scanHeaders(root: JsonSchema): HeaderScan {
  const argumentsByName = new Map<string, HeaderArgument>();
  const problems: string[] = [];

  function findProblem(schema: JsonSchema, isProperty: boolean): string | undefined {
    const name = schema[HEADER_KEYWORD];
    if (!isProperty) return 'is not on a property that only "properties" lead to';
    if (!isHeaderName(name)) return 'is not a valid header name';
    if (!HEADER_TYPES.has(schema.type)) return 'needs the one type string, integer or boolean';
    return argumentsByName.has(name.toLowerCase()) ? 'is used twice' : undefined;
  }

  function visitSchema(schema: Subschema, path: string[], isReachable: boolean): Subschema {
    if (typeof schema === 'boolean' || !hasHeader(schema)) return schema;
    const copy: JsonSchema = {};
    for (const [keyword, value] of Object.entries(schema)) {
      copy[keyword] = mapSubschemas(keyword, value, (child, name) =>
        keyword === 'properties'
          ? visitSchema(child, [...path, name!], isReachable)
          : visitSchema(child, path, false),
      );
    }
    if (!(HEADER_KEYWORD in schema)) return copy;
    const problem = findProblem(schema, isReachable && path.length > 0);
    if (problem) {
      const subject = path.length === 0 ? 'the root' : `"${path.join('.')}"`;
      problems.push(`${subject} has an "${HEADER_KEYWORD}" that ${problem}`);
      delete copy[HEADER_KEYWORD];
    } else {
      const name = schema[HEADER_KEYWORD] as string;
      argumentsByName.set(name.toLowerCase(), { headerName: `Mcp-Param-${name}`, path });
    }
    return copy;
  }

  const schema = visitSchema(root, [], true) as JsonSchema;
  return { schema, headerArguments: [...argumentsByName.values()], problems };
}
