import type { Runtime, Session } from 'node:inspector';
import { runInThisContext } from 'node:vm';
import { lazy } from '../../lazy';

const inspector = lazy(() => require('node:inspector') as typeof import('node:inspector'));

const TRANSFER_KEY = 'express-mcp-endpoint.closure';

/** Sends a command. A session of the current thread responds before `post` returns. */
function sendCommand<Result>(session: Session, method: string, params: object): Result {
  let response: [Error | null, unknown?] = [new Error(`The inspector ignored ${method}.`)];
  session.post(method, params, (...results) => (response = results));
  if (response[0]) throw response[0];
  return response[1] as Result;
}

/** The inspector's id of `value`. The protocol reaches an object only through an expression. */
function getObjectId(session: Session, value: object): string | undefined {
  const globalObject = runInThisContext('globalThis') as Record<symbol, object>;
  globalObject[Symbol.for(TRANSFER_KEY)] = value;
  try {
    const expression = `globalThis[Symbol.for('${TRANSFER_KEY}')]`;
    return sendCommand<Runtime.EvaluateReturnType>(session, 'Runtime.evaluate', { expression })
      .result.objectId;
  } finally {
    delete globalObject[Symbol.for(TRANSFER_KEY)];
  }
}

/**
 * The function that the variable `name` holds in the closure of `owner`, such as the handler inside
 * an `asyncHandler` wrapper. It reads V8's `[[Scopes]]`, so no code of the app runs.
 */
export function findClosureFunction(owner: object, name: string): object | undefined {
  const session = new (inspector().Session)();
  session.connect();
  const getProperties = (objectId: string | undefined) =>
    sendCommand<Runtime.GetPropertiesReturnType>(session, 'Runtime.getProperties', {
      objectId,
      ownProperties: true,
    });
  try {
    const { internalProperties } = getProperties(getObjectId(session, owner));
    const scopeList = internalProperties?.find((property) => property.name === '[[Scopes]]');
    if (!scopeList) return undefined;
    const variable = getProperties(scopeList.value?.objectId)
      .result.values()
      .filter(({ value }) => value?.objectId !== undefined && value.description !== 'Global')
      .flatMap(({ value }) => getProperties(value?.objectId).result)
      .find((property) => property.name === name);
    if (variable?.value?.type !== 'function') return undefined;

    const found: object[] = [];
    sendCommand(session, 'Runtime.callFunctionOn', {
      objectId: getObjectId(session, found),
      functionDeclaration: 'function (value) { this.push(value); }',
      arguments: [{ objectId: variable.value.objectId }],
    });
    return found[0];
  } finally {
    session.disconnect();
  }
}
