import { stringifyPattern } from '../http';
import type { PathPattern } from '../http';

/** The leading segments of every path that a pattern matches. `undefined` matches any segment. */
export type PathPrefix = readonly (string | undefined)[];

// Placeholders for a parameter within one segment, and for a part that may span several.
const SINGLE_SEGMENT = '\0';
const UNBOUNDED = '\n';

const prefixesByPattern = new WeakMap<PathPattern, PathPrefix>();

/** The lower-case prefix of `pattern`, up to its first wildcard, constraint or optional group. */
export function getPathPrefix(pattern: PathPattern): PathPrefix {
  return prefixesByPattern.getOrInsertComputed(pattern, computePathPrefix);
}

function computePathPrefix(pattern: PathPattern): PathPrefix {
  const text = stringifyPattern(
    pattern,
    (token) => (token.type === 'param' && !token.constraint ? SINGLE_SEGMENT : UNBOUNDED),
    () => UNBOUNDED,
  );
  const [boundedText = '', remainder] = text.toLowerCase().split(UNBOUNDED);
  const segments = boundedText.split('/').slice(1);
  if (remainder !== undefined || segments.at(-1) === '') segments.pop();
  return segments.map((segment) => (segment.includes(SINGLE_SEGMENT) ? undefined : segment));
}

interface TrieNode {
  readonly itemIndices: number[];
  readonly children: Map<string | undefined, TrieNode>;
}

const createTrieNode = (): TrieNode => ({ itemIndices: [], children: new Map() });

/** Indexes items by path prefix, so that a lookup does not test every route of the app. */
export class RouteTrie<Item extends { readonly prefix: PathPrefix }> {
  readonly #root = createTrieNode();

  constructor(private readonly items: readonly Item[]) {
    for (const [index, { prefix }] of items.entries()) {
      let node = this.#root;
      for (const segment of prefix) {
        node = node.children.getOrInsertComputed(segment, createTrieNode);
      }
      node.itemIndices.push(index);
    }
  }

  /** The items that could match a path that starts with `prefix`, in their original order. */
  findOverlapping(prefix: PathPrefix): Item[] {
    const indices: number[] = [];
    const visitNode = (node: TrieNode | undefined, depth: number): void => {
      if (!node) return;
      for (const index of node.itemIndices) indices.push(index);
      const segment = prefix[depth];
      const keys = segment === undefined ? node.children.keys() : [segment, undefined];
      for (const key of keys) visitNode(node.children.get(key), depth + 1);
    };
    visitNode(this.#root, 0);
    return indices.sort((left, right) => left - right).map((index) => this.items[index]!);
  }
}
