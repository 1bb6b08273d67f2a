import { quoteText } from '../text';
import type { Operation, ToolFilter } from './operation';

const MAX_SUGGESTED_TAGS = 50;

const normalizeTag = (tag: string): string => tag.trim().toLowerCase();

/** Whether `tool` declares that it has no side effects. */
export function isReadOnly(tool: Operation): boolean {
  return tool.options.annotations?.readOnlyHint === true;
}

/** A filter for comma-separated `tagLists`; `undefined` if it would keep every tool. */
export function createToolFilter(
  tagLists: readonly string[],
  readonly: boolean,
): ToolFilter | undefined {
  const tags = [...new Set(tagLists.flatMap((list) => list.split(',')).map(normalizeTag))].sort();
  // An empty tag is kept if it is the only one, so that `tags=` is an error and not "every tool".
  const statedTags = tags.length > 1 ? tags.filter(Boolean) : tags;
  return statedTags.length > 0 || readonly ? { tags: statedTags, readonly } : undefined;
}

/** Whether `filter` keeps `tool`. */
export function matchesFilter(tool: Operation, { tags, readonly }: ToolFilter): boolean {
  if (readonly && !isReadOnly(tool)) return false;
  const { tags: toolTags = [] } = tool.options;
  return tags.length === 0 || toolTags.some((tag) => tags.includes(normalizeTag(tag)));
}

/** The distinct tags of `tools`, in lower case. */
export function listTags(tools: Iterable<Operation>): string[] {
  return [...new Set([...tools].flatMap(({ options }) => options.tags ?? []).map(normalizeTag))];
}

/** The message for a tag that no tool has. It suggests the tags of `visibleTools`. */
export function describeUnknownTag(tag: string, visibleTools: Iterable<Operation>): string {
  const tags = listTags(visibleTools).sort();
  const suggested = tags.slice(0, MAX_SUGGESTED_TAGS).join(', ');
  const omitted =
    tags.length > MAX_SUGGESTED_TAGS ? ` and ${tags.length - MAX_SUGGESTED_TAGS} more` : '';
  const advice = tags.length > 0 ? `The tags are: ${suggested}${omitted}.` : 'No tool has a tag.';
  return `Unknown tag ${quoteText(tag)}. ${advice}`;
}
