import { VersioningType } from '@nestjs/common';
import type { VersioningOptions } from '@nestjs/common';
import { getDeclaredVersion } from './metadata';
import type { ControllerMethod } from './metadata';

/** The versions that `target` serves, without `VERSION_NEUTRAL`, unless they are part of its path. */
export function listFilteredVersions(
  target: ControllerMethod,
  versioning: VersioningOptions | undefined,
): string[] {
  if (!versioning || versioning.type === VersioningType.URI) return [];
  const versions = [getDeclaredVersion(target) ?? versioning.defaultVersion].flat();
  return versions.filter((version) => typeof version === 'string');
}

/** The request headers that select the first version of `target`. A custom extractor's are unknown. */
export function createVersionHeaders(
  target: ControllerMethod,
  versioning: VersioningOptions | undefined,
): Record<string, string> {
  const [version] = listFilteredVersions(target, versioning);
  if (version === undefined) return {};
  switch (versioning?.type) {
    case VersioningType.HEADER:
      return { [versioning.header.toLowerCase()]: version };
    case VersioningType.MEDIA_TYPE:
      return {
        accept: `application/json;${versioning.key}${version}, application/json, */*;q=0.8`,
      };
    default:
      return {};
  }
}
