// Source text is advice for the command line only. No call may depend on it: a bundler, a coverage
// tool or a wrapper changes it without changing the behaviour.
import type {
  AnyNode,
  CallExpression,
  Function as FunctionNode,
  NewExpression,
  Pattern,
} from 'acorn';
import { isReadMethod } from '../../http-methods';
import { isRecord } from '../../json';
import { lazy } from '../../lazy';
import type { RouteInput } from '../types';
import { findClosureFunction } from './closure-variables';

/** What the source text of a handler shows. */
export interface HandlerAnalysis {
  /** The names that it appears to read from each part of the request, in source order. */
  readonly reads: Record<'params' | 'query' | 'body', Set<string>>;
  /** The text of the handler, and of each function that was followed from it. */
  readonly sourceTexts: Map<object, string>;
  /** Whether it passes the whole body to a function, so that `reads.body` may be incomplete. */
  isBodyForwarded: boolean;
}

/** The member names that lead from the request to a value: `['body', 'title']`. */
type RequestPath = readonly string[];

/** A call expression: the callee's name if it is a variable, and what each argument holds. */
interface Call {
  readonly name?: string;
  readonly paths: readonly (RequestPath | undefined)[];
}

/** The variables that hold the request or a part of it. `...name` is the first item of a list. */
type Scope = Map<string, RequestPath>;

const acorn = lazy(() => require('acorn') as typeof import('acorn'));

const isNode = (value: unknown): value is AnyNode =>
  isRecord(value) && typeof value.type === 'string';

const isFunctionNode = (node: AnyNode): node is AnyNode & FunctionNode => 'params' in node;

const getChildren = (node: AnyNode): AnyNode[] => Object.values(node).flat().filter(isNode);

function findFunctionNode(node: AnyNode): FunctionNode | undefined {
  return isFunctionNode(node)
    ? node
    : getChildren(node).values().map(findFunctionNode).find(Boolean);
}

function parseFunction(sourceText: string): FunctionNode | undefined {
  // The source text of a method is not an expression, and that of a native function is not code.
  for (const text of [`(${sourceText})`, `(class { ${sourceText} })`]) {
    try {
      const options = { allowImportExportEverywhere: true, allowSuperOutsideMethod: true };
      return findFunctionNode(
        acorn().parse(text, { ...options, ecmaVersion: 'latest', checkPrivateFields: false }),
      );
    } catch (error) {
      if (!Error.isError(error) || error.name !== 'SyntaxError') throw error;
    }
  }
  return undefined;
}

function getKeyName(key: AnyNode, isComputed: boolean): string | undefined {
  if (key.type === 'Literal') return typeof key.value === 'string' ? key.value : undefined;
  return key.type === 'Identifier' && !isComputed ? key.name : undefined;
}

function resolvePath(node: AnyNode | null | undefined, scope: Scope): RequestPath | undefined {
  if (node?.type === 'Identifier') return scope.get(node.name);
  if (node?.type === 'ChainExpression') return resolvePath(node.expression, scope);
  if (node?.type === 'LogicalExpression') {
    return resolvePath(node.operator === '&&' ? node.right : node.left, scope);
  }
  if (node?.type !== 'MemberExpression') return undefined;
  const parent = resolvePath(node.object, scope);
  const name = getKeyName(node.property, node.computed);
  return parent && name !== undefined ? [...parent, name] : undefined;
}

/** The path of the first item of `arguments` or of a rest parameter. */
function resolveListPath(node: AnyNode | undefined, scope: Scope): RequestPath | undefined {
  return node?.type === 'Identifier' ? scope.get(`...${node.name}`) : undefined;
}

/** The variable that is called, if any, and the path of each argument. */
function resolveCall(
  { callee, arguments: nodes }: CallExpression | NewExpression,
  scope: Scope,
): Call {
  const paths = nodes.map((node) =>
    node.type === 'SpreadElement'
      ? resolveListPath(node.argument, scope)
      : resolvePath(node, scope),
  );
  if (callee.type === 'Identifier') return { name: callee.name, paths };
  if (callee.type === 'MemberExpression' && callee.object.type === 'Identifier') {
    const { name } = callee.object;
    const method = getKeyName(callee.property, callee.computed);
    if (method === 'call') return { name, paths: paths.slice(1) };
    if (method === 'apply') return { name, paths: [resolveListPath(nodes[1], scope)] };
  }
  return { paths };
}

/**
 * Finds the fields that `handler` reads from its first parameter, also through destructuring and in
 * the functions of its closure to which it passes the request, as `asyncHandler` does.
 */
export function analyzeHandler(handler: unknown): HandlerAnalysis {
  const analysis: HandlerAnalysis = {
    reads: { params: new Set(), query: new Set(), body: new Set() },
    sourceTexts: new Map(),
    isBodyForwarded: false,
  };
  if (typeof handler === 'function') analyzeFunction(handler, [[]], analysis);
  return analysis;
}

function analyzeFunction(owner: object, rootPaths: Call['paths'], analysis: HandlerAnalysis): void {
  const { reads, sourceTexts } = analysis;

  function recordRead([location, name]: RequestPath = []): void {
    const isLocation = location === 'params' || location === 'query' || location === 'body';
    if (isLocation && name !== undefined) reads[location].add(name);
  }

  /** Without a `path`, the variables of `pattern` shadow those of `scope`. */
  function bindPattern(pattern: Pattern, path: RequestPath | undefined, scope: Scope): void {
    recordRead(path);
    if (pattern.type === 'Identifier') {
      if (path) scope.set(pattern.name, path);
      else scope.delete(pattern.name);
    } else if (pattern.type === 'AssignmentPattern') bindPattern(pattern.left, path, scope);
    else if (pattern.type === 'ObjectPattern') {
      for (const property of pattern.properties) {
        if (property.type === 'RestElement') bindPattern(property.argument, path, scope);
        else {
          const name = getKeyName(property.key, property.computed);
          bindPattern(property.value, path && name ? [...path, name] : undefined, scope);
        }
      }
    }
  }

  function visitFunction(node: FunctionNode, outerScope: Scope, paths: Call['paths'] = []): void {
    const scope = new Map(outerScope);
    const bindList = (name: string, path?: RequestPath) =>
      path ? scope.set(`...${name}`, path) : scope.delete(`...${name}`);
    if (node.type !== 'ArrowFunctionExpression') bindList('arguments', paths[0]);
    for (const [index, parameter] of node.params.entries()) {
      if (parameter.type === 'RestElement' && parameter.argument.type === 'Identifier') {
        bindList(parameter.argument.name, paths[index]);
      } else bindPattern(parameter, paths[index], scope);
    }
    visitNode(node.body, scope);
  }

  function visitCall({ name, paths }: Call): void {
    // The callee may read the body in a way that its text does not show, as `pick(body, keys)` does.
    analysis.isBodyForwarded ||= paths.some((path) => path?.length === 1 && path[0] === 'body');
    if (name === undefined || !paths.some((path) => path && path.length <= 1)) return;
    const callee = findClosureFunction(owner, name);
    if (callee && !sourceTexts.has(callee)) analyzeFunction(callee, paths, analysis);
  }

  function visitNode(node: AnyNode, outerScope: Scope, parent?: AnyNode): void {
    if (isFunctionNode(node)) return visitFunction(node, outerScope);
    const scope = node.type === 'BlockStatement' ? new Map(outerScope) : outerScope;
    for (const child of getChildren(node)) visitNode(child, scope, node);

    if (node.type === 'VariableDeclarator') {
      bindPattern(node.id, resolvePath(node.init, scope), scope);
    } else if (node.type === 'AssignmentExpression') {
      const path = resolvePath(node.right, scope);
      if (path) bindPattern(node.left, path, scope);
    } else if (node.type === 'MemberExpression' && isFieldRead(node, parent)) {
      const path = resolvePath(node, scope);
      if (path?.[1] !== 'length') recordRead(path);
    } else if (node.type === 'CallExpression' || node.type === 'NewExpression') {
      visitCall(resolveCall(node, scope));
    }
  }

  const sourceText = Function.prototype.toString.call(owner);
  sourceTexts.set(owner, sourceText);
  const root = parseFunction(sourceText);
  if (root) visitFunction(root, new Map(), rootPaths);
}

/** Excludes a method call, the target of an assignment, and `delete`. */
function isFieldRead(node: AnyNode, parent: AnyNode | undefined): boolean {
  if (parent?.type === 'CallExpression') return parent.callee !== node;
  if (parent?.type === 'UnaryExpression') return parent.operator !== 'delete';
  return parent?.type !== 'AssignmentExpression' || parent.left !== node || parent.operator !== '=';
}

/**
 * The expressions, such as `req.body.id`, that a route's handler reads and no argument supplies. A
 * tool that allows unknown arguments has only body fields here: all if it declares none, or else
 * those named like a path parameter, such as a form's hidden `id`.
 */
export function findUndeclaredReads(input: RouteInput, method: string): string[] {
  const fields = [...input.fields.values()];
  const isDeclared = (location: string, name: string): boolean =>
    fields.some((field) => field.location === location && field.name.split('[', 1)[0] === name);
  const isStrict = input.schema.additionalProperties === false;
  const hasBodyFields = fields.some(({ location }) => location === 'body');
  const canHaveBodyFields = !input.wholeBody && !isReadMethod(method);

  const { query, body } = analyzeHandler(input.handler).reads;
  const queryNames = isStrict ? [...query].filter((name) => !isDeclared('query', name)) : [];
  const bodyNames = [...(canHaveBodyFields ? body : [])].filter(
    (name) =>
      !isDeclared('body', name) && (isStrict || !hasBodyFields || isDeclared('params', name)),
  );
  return [
    ...queryNames.map((name) => `req.query.${name}`),
    ...bodyNames.map((name) => `req.body.${name}`),
  ];
}
