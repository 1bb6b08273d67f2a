import { appendDescription } from '../json-schema/describe-schema';
import { getJsonTypes } from '../json-schema/structure';
import type { BodyFormat, JsonSchema } from '../types';
import type { SourceSchema } from './sources';

/** The schema of `mimeType`, for a comma-separated list of media types or ranges. */
function createMediaTypeSchema(mediaTypeList = '*/*'): JsonSchema {
  const mediaTypes = mediaTypeList.split(',').map((mediaType) => mediaType.trim());
  if (mediaTypes.includes('*/*')) return { type: 'string', description: 'Such as image/png.' };
  if (!mediaTypeList.includes('*')) return { type: 'string', enum: mediaTypes };
  const alternatives = mediaTypes.map((mediaType) =>
    mediaType.replace(/[^\w/*-]/g, '[$&]').replace('*', '.+'),
  );
  return { type: 'string', pattern: `^(${alternatives.join('|')})$` };
}

function createBinarySchema(mediaType: string | undefined): JsonSchema {
  return {
    type: 'object',
    properties: {
      mimeType: createMediaTypeSchema(mediaType),
      data: { type: 'string', description: 'The bytes in base64.' },
    },
    required: ['mimeType', 'data'],
    additionalProperties: false,
  };
}

/** The schema of the argument `body`, or `undefined` if the fields of the body are the arguments. */
export function createWholeBodySchema(
  body: SourceSchema | undefined,
  { encoding, mediaType }: BodyFormat,
): JsonSchema | undefined {
  const { $defs: _, ...declared } = body?.root ?? {};
  const description = declared.description !== undefined && { description: declared.description };
  if (encoding === 'binary') return { ...createBinarySchema(mediaType), ...description };
  if (encoding !== 'text') return body && !body.properties ? declared : undefined;
  const isString = body && getJsonTypes(body.root, body.root)?.join() === 'string';
  const schema = isString ? declared : { type: 'string', ...description };
  return mediaType ? appendDescription(schema, `Sent as ${mediaType}.`) : schema;
}
