import { asDefinition } from '../catalog';
import type { Definition } from '../catalog';
import { isRecord } from '../json';
import type { Diagnostic, Log } from '../logger';
import { createDefinitions, findSupersededClasses, isDecorated } from './decorated-classes';
import { createLoadDiagnostic, loadModule } from './load';
import type { SourceFile } from './scan';

const DEFINITION_KINDS: unknown[] = ['tool', 'resource', 'prompt', 'provider'];

/** The result of discovery. */
export interface Discovered {
  /** In the order of their files. `origin` is the file's relative path, or `package <name>`. */
  readonly definitions: (Definition & { origin: string })[];
  /** One for each file, class, directory or package that is not served. */
  readonly diagnostics: Diagnostic[];
}

/** The definitions, decorated classes and decorated instances that one file exports. */
interface FileExports {
  readonly source: SourceFile;
  readonly values: readonly object[];
  readonly diagnostics: readonly Diagnostic[];
}

/** Loads `sourceFiles` and returns their definitions. One that is exported twice counts once. */
export async function collectDefinitions(
  sourceFiles: readonly SourceFile[],
  log: Log,
): Promise<Discovered> {
  // Concurrently, so that the import timeouts of several files do not add up.
  const files = await Promise.all(sourceFiles.map((source) => loadExports(source, log)));
  const decorated = files.flatMap(({ values }) => values).filter((value) => !isDefinition(value));
  const skippedValues = findSupersededClasses(decorated);
  const diagnostics = files.flatMap((file) => file.diagnostics);
  const definitions: Discovered['definitions'] = [];

  for (const { source, values } of files) {
    const { origin } = source;
    for (const value of values) {
      if (skippedValues.has(value)) continue;
      skippedValues.add(value);
      try {
        for (const definition of isDefinition(value) ? [value] : createDefinitions(value)) {
          definitions.push({ ...asDefinition(definition)!, origin });
        }
      } catch (error) {
        diagnostics.push(
          createLoadDiagnostic({ ...source, origin: `A class in ${origin}` }, error),
        );
      }
    }
  }
  return { definitions, diagnostics };
}

async function loadExports(source: SourceFile, log: Log): Promise<FileExports> {
  try {
    const objects = listExportedObjects((await loadModule(source.file)).exports);
    return source.isFromPackage
      ? selectPackageExports(source, objects)
      : selectModuleExports(source, objects, log);
  } catch (error) {
    return { source, values: [], diagnostics: [createLoadDiagnostic(source, error)] };
  }
}

function selectPackageExports(source: SourceFile, objects: object[]): FileExports {
  const values = objects.filter((value) => asDefinition(value)?.kind === 'provider');
  if (values.length > 0) return { source, values, diagnostics: [] };
  const message =
    `The ${source.origin} exports no provider from ${source.file}. Only providers are loaded ` +
    'from a package: export the result of defineProvider().';
  return { source, values, diagnostics: [{ code: 'MCP_DISCOVER_PACKAGE', message }] };
}

function selectModuleExports(source: SourceFile, objects: object[], log: Log): FileExports {
  const { values = [], ignored = [] } = Object.groupBy(objects, (value) =>
    isDefinition(value) || isDecorated(value) ? 'values' : 'ignored',
  );
  const diagnostics = ignored.filter(isUnwrappedDefinition).map(({ name }): Diagnostic => ({
    code: 'MCP_DISCOVER_FILE',
    message:
      `${source.origin} exports "${name}" as a plain object, which is not served. ` +
      'Pass it to defineTool(), defineResource(), definePrompt() or defineProvider().',
  }));
  if (values.length + diagnostics.length === 0) {
    log.warnOnce(
      'MCP_DISCOVER_NOTHING',
      `${source.origin} exports no definition, provider or decorated class. Export one, with ` +
        '@Tool, @Resource or @Prompt above any other decorator, or move shared code to a subdirectory.',
    );
  }
  return { source, values, diagnostics };
}

/** `moduleExports` itself, its named and default exports, and the items of exported arrays. */
function listExportedObjects(moduleExports: unknown): object[] {
  const objects = new Set<object>();

  function addValue(value: unknown, isNamespace: boolean): void {
    if (!isObject(value) || objects.has(value)) return;
    objects.add(value);
    if (Array.isArray(value)) for (const item of value) addValue(item, false);
    // The fields of a class instance are not exports.
    if (!isNamespace || isDefinition(value) || isClassInstance(value)) return;
    for (const [name, member] of Object.entries(value)) addValue(member, name === 'default');
  }

  addValue(moduleExports, true);
  return [...objects];
}

/** Checks the kind too, because an exported Proxy, such as an API client, has every property. */
function isDefinition(value: unknown): boolean {
  return DEFINITION_KINDS.includes(asDefinition(value)?.kind);
}

/** Whether `value` has the shape of a definition, though no `define` function created it. */
function isUnwrappedDefinition(value: object): value is { name: string } {
  return (
    isRecord(value) &&
    typeof value.name === 'string' &&
    typeof (value.handler ?? value.register) === 'function'
  );
}

function isObject(value: unknown): value is object {
  return typeof value === 'function' || (typeof value === 'object' && value !== null);
}

function isClassInstance(value: object): boolean {
  const prototype: unknown = Object.getPrototypeOf(value);
  return isRecord(value) && prototype !== null && Object.getPrototypeOf(prototype) !== null;
}
