// Derives request schemas from the parameters of a controller method.
import { convertBuiltInType } from '../schema';
import type { ConvertedSchema, JsonSchema, RequestSchemas, Schema } from '../schema';
import { getApiDescription, listParameters, listPipes } from './metadata';
import type { ControllerMethod, MethodParameter } from './metadata';
import {
  applyDefaultPipe,
  convertParsePipe,
  convertValidatedClass,
  hasConvertingPipe,
} from './pipes';

/** For an interface, or a class without decorators, whose fields do not exist at run time. */
const OPEN_OBJECT_SCHEMA = { type: 'object', additionalProperties: true };

/** @param sharedPipes The global pipes, and those of the controller and the method. */
function convertValue(
  { name, pipes, declaredType }: MethodParameter,
  sharedPipes: readonly unknown[],
): ConvertedSchema | undefined {
  const parsed = convertParsePipe(pipes);
  if (parsed) return parsed;
  // In `@Param('id', UserByIdPipe) user: User`, the type is that of the pipe's result.
  if (name !== undefined && hasConvertingPipe(pipes)) return undefined;
  const validated = convertValidatedClass(declaredType, [...sharedPipes, ...pipes]);
  const schema = convertBuiltInType(declaredType);
  // TypeScript does not record whether a parameter is optional.
  return validated ?? (schema && { schema, required: false });
}

function createFieldSchema(name: string, field: ConvertedSchema, description?: string): JsonSchema {
  const { $defs, ...schema } = field.schema;
  return {
    type: 'object',
    properties: { [name]: description ? { ...schema, description } : schema },
    ...(field.required && { required: [name] }),
    ...($defs !== undefined && { $defs }),
  };
}

function convertParameter(
  target: ControllerMethod,
  parameter: MethodParameter,
  sharedPipes: readonly unknown[],
): Schema | undefined {
  const { name, location, schema, pipes } = parameter;
  if (schema) return name === undefined ? schema : { [name]: schema };
  const value = convertValue(parameter, sharedPipes);
  if (name === undefined) {
    if (value?.schema.type === 'object' || (value && location === 'body')) return value.schema;
    return location === 'params' ? undefined : OPEN_OBJECT_SCHEMA;
  }
  const field = applyDefaultPipe(value ?? { schema: {}, required: false }, pipes);
  return createFieldSchema(name, field, getApiDescription(target, parameter));
}

/** One schema for each `@Param()`, `@Query()` and `@Body()` parameter of `target`. */
export function deriveRequestSchemas(
  target: ControllerMethod,
  globalPipes: readonly unknown[],
): RequestSchemas[] {
  const sharedPipes = [...globalPipes, ...listPipes(target)];
  return listParameters(target)
    .filter(({ location }) => location !== 'file')
    .map((parameter) => ({
      [parameter.location]: convertParameter(target, parameter, sharedPipes),
    }));
}
