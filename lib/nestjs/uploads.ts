// Nest's upload interceptors keep their field names in a closure, so this file calls them with a
// mock multer that records its arguments.
import type { JsonSchema } from '../schema';
import { listInjectedTokens, listInterceptors, listParameters } from './metadata';
import type { ControllerMethod } from './metadata';
import { requiresFile } from './pipes';

interface UploadField {
  readonly name: string;
  readonly maxCount?: number;
}

interface UploadInterceptor {
  readonly prototype: { intercept(context: object): Promise<unknown> };
}

/** The upload fields of a controller method. */
export interface Uploads {
  /** The value of the tool option `files`. */
  readonly names: string[];
  /** States which fields take several files, and which are required. */
  readonly bodySchema: JsonSchema;
}

function isUploadInterceptor(interceptor: unknown): interceptor is UploadInterceptor {
  if (typeof interceptor !== 'function') return false;
  return listInjectedTokens(interceptor).includes('MULTER_MODULE_OPTIONS');
}

function probeFields({ prototype }: UploadInterceptor): UploadField[] {
  let uploadFields: UploadField[] = [];
  const recordFields = (fields: UploadField[]): never => {
    uploadFields = fields;
    throw new Error('The probe is complete.');
  };
  const multer = {
    single: (name: string) => recordFields([{ name, maxCount: 1 }]),
    array: (name: string, maxCount?: number) => recordFields([{ name, maxCount }]),
    fields: recordFields,
  };
  // `intercept()` is async, and calls multer before its first `await`.
  Promise.try(() => prototype.intercept.call({ multer }, { switchToHttp: () => ({}) })).catch(
    () => {},
  );
  return uploadFields;
}

/** The fields of the `FileInterceptor`, `FilesInterceptor` or `FileFieldsInterceptor` of `target`. */
export function findUploads(target: ControllerMethod): Uploads | undefined {
  const fields = listInterceptors(target).filter(isUploadInterceptor).flatMap(probeFields);
  if (fields.length === 0) return undefined;
  const names = fields.map(({ name }) => name);
  const properties = fields.map(({ name, maxCount }): [string, JsonSchema] => [
    name,
    maxCount === 1
      ? { type: 'object' }
      : { type: 'array', ...(maxCount && { maxItems: maxCount }) },
  ]);
  // With several fields, `ParseFilePipe` is satisfied by a file in any of them.
  const isRequired =
    names.length === 1 && listParameters(target).some(({ pipes }) => requiresFile(pipes));
  const bodySchema = {
    type: 'object',
    properties: Object.fromEntries(properties),
    ...(isRequired && { required: names }),
  };
  return { names, bodySchema };
}
