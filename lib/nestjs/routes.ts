// Adds markers and schemas to the Express routes that Nest has registered. From there on, a
// controller method is a route like any other.
import type { ApplicationConfig } from '@nestjs/core';
import { listRouteHandlers, mcpResource, mcpTool } from '../express';
import type { Annotation, Marker, MountedHandler } from '../express';
import { withSchema } from '../schema';
import type { RequestSchemas } from '../schema';
import { getDecoration } from './decorators';
import { getSourceMethod, hasHostFilter, hasNextParameter } from './metadata';
import type { ControllerMethod } from './metadata';
import { deriveRequestSchemas } from './parameters';
import { findUploads } from './uploads';
import { createVersionHeaders, listFilteredVersions } from './versioning';

/** The defaults of an annotation's options that follow from its method and route. */
interface DerivedOptions {
  readonly headers: Record<string, string>;
  readonly files: string[] | undefined;
  readonly path: string | undefined;
}

function createMarker(annotation: Annotation, derived: DerivedOptions): Marker {
  const { path = derived.path, headers: ownHeaders = {} } = annotation.options;
  const ownNames = Object.keys(ownHeaders).map((name) => name.toLowerCase());
  const versionHeaders = Object.entries(derived.headers).filter(
    ([name]) => !ownNames.includes(name),
  );
  const headers = { ...Object.fromEntries(versionHeaders), ...ownHeaders };
  if (annotation.kind === 'resource') return mcpResource({ ...annotation.options, path, headers });
  const { encoding = 'multipart' } = annotation.options;
  const { files = encoding === 'multipart' ? derived.files : undefined } = annotation.options;
  return mcpTool({ ...annotation.options, path, headers, files });
}

function createPlaceholder(schemas?: RequestSchemas): Marker {
  return withSchema<Marker>((_req, _res, next) => next(), schemas);
}

function exposeMethod(
  target: ControllerMethod,
  annotations: readonly Annotation[],
  mountedHandlers: readonly MountedHandler[],
  config: ApplicationConfig,
): void {
  // `routes` and `expose` state `files` themselves.
  const uploads = annotations.length > 0 ? findUploads(target) : undefined;
  const paths = new Set(mountedHandlers.map(({ path }) => path));
  const derived = {
    headers: createVersionHeaders(target, config.getVersioning()),
    files: uploads?.names,
    // Each alias and each URI version is a route of its own.
    path: paths.size > 1 ? mountedHandlers[0]?.path : undefined,
  };
  const schemas = deriveRequestSchemas(target, config.getGlobalPipes());
  if (uploads) schemas.push({ body: uploads.bodySchema });
  // A marker that is mounted nowhere is reported as unreachable.
  const markers = annotations.map((annotation) => createMarker(annotation, derived));
  // These follow Nest's handler, so no request enters them unless that calls next().
  const middleware = [...markers, ...schemas.map(createPlaceholder), createPlaceholder()];
  for (const mounted of mountedHandlers) mounted.append(middleware);
}

/**
 * Exposes those of `methods` that have a decorator, once Nest has registered them in `app`. Any
 * other for which `isTraced` holds gets its schemas, for the options `routes` and `expose`.
 */
export function exposeMethods(
  app: object,
  methods: readonly ControllerMethod[],
  isTraced: (target: ControllerMethod) => boolean,
  config: ApplicationConfig,
): void {
  const handlersByMethod = Map.groupBy(listRouteHandlers(app), ({ handler }) =>
    getSourceMethod(handler),
  );
  const targetsByMethod = Map.groupBy(methods, ({ method }) => method);
  for (const target of methods) {
    const annotations = getDecoration(target.method)?.annotations ?? [];
    // Several controllers may inherit one method. Nest names each handler after its controller.
    const isShared = targetsByMethod.get(target.method)!.length > 1;
    const mountedHandlers = (handlersByMethod.get(target.method) ?? []).filter(
      ({ handler }) => !isShared || handler.name === `${target.controller.name}.${target.name}`,
    );
    if (isTraced(target)) exposeMethod(target, annotations, mountedHandlers, config);

    const isVersioned = listFilteredVersions(target, config.getVersioning()).length > 0;
    if ((isVersioned || hasHostFilter(target)) && !hasNextParameter(target)) {
      for (const mounted of mountedHandlers) mounted.makeExclusive();
    }
  }
}
