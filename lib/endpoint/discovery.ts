import { posix } from 'node:path';
import { hasAccessRule } from '../catalog';
import type { DefinitionSource } from '../catalog';
import type { Discovered } from '../discovery';
import { lazy } from '../lazy';

/** Loads `discovery/` on first use, which only an endpoint with the `discover` option needs. */
export const loadDiscovery = lazy(() => require('../discovery') as typeof import('../discovery'));

/** Installs discovered definitions, except those that would lose their provider's access rule. */
export async function installDiscovered(
  definitions: DefinitionSource,
  discovered: Discovered,
): Promise<void> {
  for (const diagnostic of discovered.diagnostics) definitions.exclude(diagnostic);

  const failedDirectories = new Set<string>();
  for (const item of discovered.definitions) {
    if (item.kind !== 'provider' || (await definitions.install(item, item.origin))) continue;
    if (!item.origin.startsWith('package ')) failedDirectories.add(posix.dirname(item.origin));
  }

  for (const item of discovered.definitions) {
    const { kind, definition, origin } = item;
    if (kind === 'provider') continue;
    const mayHaveFailedProvider =
      failedDirectories.has(posix.dirname(origin)) && !hasAccessRule(definition);
    if (!mayHaveFailedProvider && !definitions.isAddedByProvider(definition)) {
      await definitions.install(item, origin);
      continue;
    }
    const reason = mayHaveFailedProvider
      ? 'it may belong to the provider that failed in the same directory'
      : 'a provider adds it';
    definitions.exclude({
      code: 'MCP_DISCOVER_FILE',
      message:
        `The ${kind} "${definition.name}" that ${origin} exports is not served on its own: ${reason}. ` +
        "Keep a provider's definitions unexported, or in a subdirectory.",
    });
  }
}
