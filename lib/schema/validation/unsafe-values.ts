import { exceedsDepth, isInexactNumber } from '../../json';
import { formatPath, isContainer, type Key } from './traversal';

const MAX_DEPTH = 64;
const MAX_PROBLEMS = 10;

/** How many members and items the arguments of one call may hold, at all levels together. */
export const MAX_VALUE_COUNT = 50_000;

/** What one pass over a value shows. */
export interface ValueScan {
  /** The members and items at all levels. Counting stops once they exceed the limit. */
  readonly valueCount: number;
  /** If `false`, {@link findUnsafeValues} finds nothing. */
  readonly mayBeUnsafe: boolean;
}

/** Visits `root` level by level. Enumerating a large object is slow, so it does that only once. */
export function scanValues(root: object): ValueScan {
  let valueCount = 0;
  let mayBeUnsafe = false;
  for (let containers = [root], depth = 0; containers.length > 0; depth++) {
    const children: object[] = [];
    mayBeUnsafe ||= depth > MAX_DEPTH;
    for (const container of containers) {
      const keys = Array.isArray(container) ? undefined : Object.keys(container);
      const { length } = keys ?? (container as unknown[]);
      valueCount += length;
      if (valueCount > MAX_VALUE_COUNT) return { valueCount, mayBeUnsafe: true };
      mayBeUnsafe ||= keys?.includes('__proto__') ?? false;
      for (let index = 0; index < length; index++) {
        const member = (container as Record<Key, unknown>)[keys ? keys[index]! : index];
        if (typeof member === 'number')
          mayBeUnsafe ||= Number.isNaN(member) || isUnsafeInteger(member);
        else if (!isContainer(member)) continue;
        else if (isInexactNumber(member)) mayBeUnsafe = true;
        else children.push(member);
      }
    }
    containers = children;
  }
  return { valueCount, mayBeUnsafe };
}

/** Whether `value` is a number beyond 2^53, where one double represents several integers. */
export function isUnsafeInteger(value: unknown): boolean {
  return typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER;
}

/**
 * Finds what is rejected under every schema: a `__proto__` key, a number that is not finite or not
 * exact, and a member nested more than 64 levels deep.
 *
 * @returns One message for each, up to ten.
 */
export function findUnsafeValues(root: unknown): string[] {
  const problems: string[] = [];
  const path: Key[] = [];

  function addProblem(message: string): void {
    if (problems.length < MAX_PROBLEMS) problems.push(`${formatPath(path)} ${message}`);
  }

  function visitMember(key: Key, value: unknown): void {
    if (typeof value === 'string' && key !== '__proto__') return;
    path.push(key);
    if (key === '__proto__') {
      addProblem('is not allowed as a name: leave it out.');
    } else if (path.length === 1 && exceedsDepth(value, MAX_DEPTH)) {
      addProblem(`is nested more than ${MAX_DEPTH} levels deep.`);
    } else {
      visitValue(value);
    }
    path.pop();
  }

  function visitValue(value: unknown): void {
    if (typeof value === 'number') {
      if (!Number.isFinite(value)) addProblem('must be a finite number.');
      else if (isUnsafeInteger(value)) {
        addProblem('is too large to be exact as a JSON number: send it as a string, in quotes.');
      }
    } else if (Array.isArray(value)) {
      for (let index = 0; index < value.length && problems.length < MAX_PROBLEMS; index++) {
        visitMember(index, value[index]);
      }
    } else if (isInexactNumber(value)) {
      addProblem(
        'has more digits than a JSON number holds: send it as a string, in quotes, ' +
          'or round it to 15 significant digits if it must be a number.',
      );
    } else if (isContainer(value)) {
      for (const key of Object.keys(value)) {
        if (problems.length >= MAX_PROBLEMS) return;
        visitMember(key, value[key]);
      }
    }
  }

  visitValue(root);
  return problems;
}
