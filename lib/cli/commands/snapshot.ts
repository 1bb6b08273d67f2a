import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { AccessRule, Operation } from '../../catalog';
import type { Inspection } from '../../endpoint';
import { getErrorMessage } from '../../errors';
import { readJson } from '../../filesystem';
import { isRecord } from '../../json';
import type { Diagnostic } from '../../logger';
import { truncateText } from '../../text';

/** Raise it when the meaning of a member changes, and migrate older files in `readSnapshot`. */
const FORMAT_VERSION = 1;
const MAX_VALUE_LENGTH = 300;
const KINDS = ['tool', 'resource', 'prompt'] as const;
/** Schema keywords and options whose arrays are sets, so that reordering one is no change. */
const UNORDERED_KEYS = new Set(['required', 'scopes', 'roles', 'tags', 'reveal']);

type Snapshot = { formatVersion: number } & Record<
  `${(typeof KINDS)[number]}s`,
  Record<string, unknown>
>;

/** Writes the endpoint's contract to `file`. The same contract always gives the same bytes. */
export function writeSnapshot(file: string, inspection: Inspection): void {
  // Another kind of file, or a newer format, is not overwritten.
  readSnapshot(file);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, `${JSON.stringify(createSnapshot(inspection), null, 2)}\n`);
}

/** Compares the endpoint's contract with `file`, and returns the differences, one on each line. */
export function compareSnapshot(file: string, inspection: Inspection): Diagnostic[] {
  const stored = readSnapshot(file);
  if (!stored) {
    const message = `The snapshot ${file} does not exist. Add --update to write it.`;
    return [{ code: 'MCP_SNAPSHOT_MISMATCH', message }];
  }
  const current = createSnapshot(inspection);
  const lines = KINDS.flatMap((kind) => {
    const [before, after] = [stored[`${kind}s`], current[`${kind}s`]];
    return listKeys(before, after).flatMap((name) => {
      if (!Object.hasOwn(before, name)) return [`+ ${kind} ${name}`];
      if (!Object.hasOwn(after, name)) return [`- ${kind} ${name}`];
      const changes = listChanges(before[name], after[name], []).map((line) => `    ${line}`);
      return changes.length > 0 ? [`~ ${kind} ${name}`, ...changes] : [];
    });
  });
  if (lines.length === 0) return [];
  const summary = `The endpoint differs from ${file}. If that is intended, add --update.`;
  return [{ code: 'MCP_SNAPSHOT_MISMATCH', message: [summary, ...lines].join('\n  ') }];
}

function readSnapshot(file: string): Snapshot | undefined {
  const advice = 'Restore or delete the file, or give --snapshot another path.';
  let stored;
  try {
    stored = readJson(file);
  } catch (error) {
    throw new Error(`The snapshot ${file} cannot be read: ${getErrorMessage(error)}. ${advice}`);
  }
  if (!stored) return undefined;
  const { formatVersion } = stored;
  if (typeof formatVersion === 'number' && formatVersion > FORMAT_VERSION) {
    throw new Error(
      `The snapshot ${file} has format version ${formatVersion}, and this release reads up to ` +
        `${FORMAT_VERSION}. Upgrade express-mcp-endpoint.`,
    );
  }
  if (formatVersion !== FORMAT_VERSION || !KINDS.every((kind) => isRecord(stored[`${kind}s`]))) {
    throw new Error(`${file} is not a snapshot. ${advice}`);
  }
  return toSortedJson(stored) as Snapshot;
}

function createSnapshot({ tools, resources, prompts }: Inspection): Snapshot {
  const describeInput = (operation: Operation) => ({
    ...describeOperation(operation),
    inputSchema: operation.getInput().schema,
  });
  return toSortedJson({
    formatVersion: FORMAT_VERSION,
    tools: Object.fromEntries(
      tools.map(({ listed: { name, ...listed }, operation }) => [
        name,
        { ...listed, ...describeOperation(operation) },
      ]),
    ),
    resources: Object.fromEntries(resources.map((it) => [it.options.uri, describeInput(it)])),
    prompts: Object.fromEntries(prompts.map((it) => [it.options.name, describeInput(it)])),
  }) as Snapshot;
}

function describeOperation({ options, provider, origin, method }: Operation): object {
  const { title, description, mimeType, tags, confirm, reveal, task } = options;
  return {
    title,
    description,
    mimeType,
    tags,
    reveal,
    task,
    // The origin of a definition is a file name, which is no part of the contract.
    route: method && origin,
    access: describeAccessRule(options),
    providerAccess: provider && describeAccessRule(provider),
    confirm: confirm ? true : undefined,
  };
}

const describeAccessRule = ({ scopes, roles, allow }: AccessRule): object => ({
  scopes,
  roles,
  allow: allow && true,
});

/** A JSON copy of `value` with sorted members and sorted sets. */
function toSortedJson(value: object): unknown {
  return JSON.parse(
    JSON.stringify(value, (key, member: unknown) => {
      if (isRecord(member))
        return Object.fromEntries(listKeys(member).map((it) => [it, member[it]]));
      const isSet = UNORDERED_KEYS.has(key) && Array.isArray(member);
      return isSet && member.every((item) => typeof item === 'string') ? member.toSorted() : member;
    }),
  );
}

function listKeys(...records: object[]): string[] {
  return [...new Set(records.flatMap((record) => Object.keys(record)))].sort();
}

function listChanges(before: unknown, after: unknown, path: readonly string[]): string[] {
  if (isRecord(before) && isRecord(after)) {
    const getMember = (record: Record<string, unknown>, key: string): unknown =>
      Object.hasOwn(record, key) ? record[key] : undefined;
    return listKeys(before, after).flatMap((key) =>
      listChanges(getMember(before, key), getMember(after, key), [...path, key]),
    );
  }
  if (isDeepStrictEqual(before, after)) return [];
  const formatLine = (sign: string, value: unknown): string[] =>
    value === undefined
      ? []
      : [`${sign} ${path.join('.')}: ${truncateText(JSON.stringify(value), MAX_VALUE_LENGTH)}`];
  return [...formatLine('-', before), ...formatLine('+', after)];
}
