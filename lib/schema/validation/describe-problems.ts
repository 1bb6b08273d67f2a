import { isRecord } from '../../json';
import { truncateText } from '../../text';
import { describeSchema, describeType, quoteValues } from '../json-schema/describe-schema';
import { getProperties, getRequiredNames, getUnions, isNeverSchema } from '../json-schema/keywords';
import { collectProperties } from '../json-schema/properties';
import { allowsType, flattenAllOf, getJsonType } from '../json-schema/structure';
import type { JsonSchema } from '../types';
import { isValid } from './compile';
import { findNearestName } from './nearest-name';
import {
  createMemberLookup,
  findIntendedBranch,
  formatPath,
  getKeys,
  isContainer,
  type Container,
  type Key,
  type Path,
} from './traversal';

const MAX_MESSAGES = 20;
const MAX_MESSAGES_PER_ARGUMENT = 5;
/** Invalid arguments beyond `MAX_MESSAGES` are only named, in one last message. */
const MAX_OVERFLOW_NAMES = 200;
const MAX_OVERFLOW_LENGTH = 2000;

const isClosed = (schema: JsonSchema): boolean =>
  schema.additionalProperties === false || schema.unevaluatedProperties === false;

/**
 * Describes why the bundle `root` rejects `instance`, with one message for each invalid value.
 * Messages never quote a value, which may be a secret. ajv's error list is not used, because its
 * size grows with the input.
 *
 * @param skippedArguments - Top-level keys that get no message.
 */
export function describeProblems(
  root: JsonSchema,
  instance: unknown,
  skippedArguments: readonly Key[] = [],
): string[] {
  const messagesByPath = new Map<string, string>();
  const countsByArgument = new Map<Key | undefined, number>(
    skippedArguments.map((key) => [key, MAX_MESSAGES_PER_ARGUMENT]),
  );
  const overflowArguments = new Set<Key>();
  let problemCount = 0;

  const isAtLimit = ([argument]: Path): boolean =>
    overflowArguments.size >= MAX_OVERFLOW_NAMES ||
    (countsByArgument.get(argument) ?? 0) >= MAX_MESSAGES_PER_ARGUMENT;

  function addProblem(path: Path, createMessage: () => string): void {
    problemCount++;
    if (isAtLimit(path)) return;
    const [argument] = path;
    const previousCount = countsByArgument.get(argument) ?? 0;
    countsByArgument.set(argument, previousCount + 1);
    if (messagesByPath.size < MAX_MESSAGES) {
      messagesByPath.set(JSON.stringify(path), `${formatPath(path)} ${createMessage()}.`);
    } else if (previousCount === 0 && argument !== undefined) {
      overflowArguments.add(argument);
    }
  }

  /** Reports the innermost invalid members of `value`, or else `value` itself. */
  function visitInvalidValue(schema: JsonSchema, value: unknown, path: Path): void {
    const previousProblemCount = problemCount;
    const type = getJsonType(value);
    const hasAllowedType = allowsType(type, schema, root);
    if (hasAllowedType && isContainer(value)) {
      for (const part of flattenAllOf(schema, root)) {
        if (isRecord(value)) {
          reportMissingProperties(part, schema, value, path);
          if (isClosed(part)) reportUnknownProperties(part, value, path);
        }
        visitMembers(part, value, path);
        for (const branches of getUnions(part)) {
          if (branches.some((branch) => isValid(branch, root, value))) continue;
          const intendedBranch = findIntendedBranch(branches, root, value);
          if (intendedBranch) visitInvalidValue(intendedBranch, value, path);
        }
      }
    }
    if (problemCount > previousProblemCount) return;
    const actualType = hasAllowedType ? '' : `; it is ${describeType(type)}`;
    addProblem(path, () => `must be ${describeSchema(schema, root)}${actualType}`);
  }

  function reportMissingProperties(
    part: JsonSchema,
    schema: JsonSchema,
    value: Container,
    path: Path,
  ): void {
    for (const name of getRequiredNames(part)) {
      if (Object.hasOwn(value, name) && value[name] !== undefined) continue;
      addProblem([...path, name], () => {
        const property = collectProperties(schema, root).schemas.get(name);
        return property ? `is required: ${describeSchema(property, root)}` : 'is required';
      });
    }
  }

  function reportUnknownProperties(part: JsonSchema, value: Container, path: Path): void {
    // `additionalProperties` sees only its siblings; `unevaluatedProperties` also sees subschemas.
    const knownNames = new Set(
      part.additionalProperties === false
        ? Object.keys(getProperties(part))
        : collectProperties(part, root).schemas.keys(),
    );
    const getMemberSchemas = createMemberLookup({ ...part, additionalProperties: false });
    let hint =
      knownNames.size > 0
        ? `; the known names are ${quoteValues([...knownNames])}`
        : '; no names are accepted';
    for (const name of Object.keys(value)) {
      if (isAtLimit(path)) return;
      if (knownNames.has(name) || !getMemberSchemas(name).some(isNeverSchema)) continue;
      addProblem([...path, name], () => {
        const unusedNames = knownNames.values().filter((known) => !Object.hasOwn(value, known));
        const nearestName = findNearestName(name, unusedNames);
        const suggestion = nearestName ? ` (did you mean ${quoteValues([nearestName])}?)` : '';
        return `is unknown${suggestion}${hint}`;
      });
      hint = '';
    }
  }

  function visitMembers(part: JsonSchema, value: Container, path: Path): void {
    const getMemberSchemas = createMemberLookup(
      isClosed(part) ? { ...part, additionalProperties: true } : part,
    );
    for (const key of getKeys(value)) {
      if (isAtLimit(path)) return;
      const member = value[key];
      if (member === undefined) continue;
      for (const schema of getMemberSchemas(key)) {
        if (!isValid(schema, root, member)) visitInvalidValue(schema, member, [...path, key]);
      }
    }
  }

  visitInvalidValue(root, instance, []);
  const messages = [...messagesByPath.values()];
  if (overflowArguments.size === 0) return messages;
  const names = Array.from(overflowArguments, (key) => formatPath([key])).join(', ');
  return [...messages, `Also invalid: ${truncateText(names, MAX_OVERFLOW_LENGTH)}.`];
}
