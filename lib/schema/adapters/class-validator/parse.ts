import type { ValidationError } from 'class-validator';
import { lazy } from '../../../lazy';
import type { ValidationResult } from '../../types';
import { formatIssue } from '../adapter';
import type { ValuePath } from '../adapter';
import type { DtoClass } from './internals';

const loadLibraries = lazy(() => {
  // Outside a `try`, a bundler fails on an optional package that is not installed.
  try {
    const { validate } = require('class-validator') as typeof import('class-validator');
    const { plainToInstance } = require('class-transformer') as typeof import('class-transformer');
    return { validate, plainToInstance };
  } catch (cause) {
    const message = 'Validating with a class requires class-validator and class-transformer.';
    throw new Error(message, { cause });
  }
});

function listProblems(errors: readonly ValidationError[], parentPath: ValuePath): string[] {
  return errors.flatMap(({ property, constraints = {}, children = [] }) => {
    const path = [...parentPath, /^\d+$/.test(property) ? Number(property) : property];
    const problems = Object.values(constraints).map((message) => formatIssue(path, message));
    return [...problems, ...listProblems(children, path)];
  });
}

/** Converts `value` to an instance of `dtoClass` and validates it, as Nest's `ValidationPipe` does. */
export async function parseDto(
  dtoClass: DtoClass,
  value: unknown,
  path: ValuePath,
): Promise<ValidationResult<unknown>> {
  // The JSON Schema has already decided whether the value may be absent.
  if (value === undefined) return { ok: true, value };
  const { validate, plainToInstance } = loadLibraries();
  const instance = plainToInstance(dtoClass, value);
  const problems = listProblems(await validate(instance, { forbidUnknownValues: false }), path);
  return problems.length > 0 ? { ok: false, problems } : { ok: true, value: instance };
}
