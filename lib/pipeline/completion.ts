import type { CompleteRequestParams, CompleteResult } from '@modelcontextprotocol/server';
import { getListedProperties } from '../catalog';
import type { CallContext } from '../catalog';
import { CallError } from '../errors';
import { withTimeout } from '../timeout';
import { requireAuthorized } from './authorize';
import type { Services } from './stage';

// The protocol's limit for one result.
const MAX_VALUES = 100;

/** Suggests values for one argument of a prompt, or one variable of a resource template. */
export async function completeArgument(
  context: CallContext,
  params: CompleteRequestParams,
  { options, log }: Services,
): Promise<CompleteResult> {
  requireAuthorized(context);
  try {
    const values = await withTimeout(listValues(context, params), options.timeoutMs, 'complete()');
    const total = values.length;
    return {
      completion: { values: values.slice(0, MAX_VALUES), total, hasMore: total > MAX_VALUES },
    };
  } catch (error) {
    const { name } = context.operation.options;
    const reference = log.logErrorWithId(`"complete" of ${name} failed`, error);
    throw new CallError('error', `Nothing can be suggested (reference ${reference}).`);
  }
}

async function listValues(
  { operation, auth }: CallContext,
  { argument: { name, value }, context }: CompleteRequestParams,
): Promise<string[]> {
  const { complete: completers = {} } = operation.options;
  const source = Object.hasOwn(completers, name)
    ? completers[name]
    : getListedProperties(operation)[name]?.enum;
  if (typeof source === 'function') {
    const { principal } = auth;
    return (await source(value, { principal, arguments: context?.arguments ?? {} })).map(String);
  }
  const prefix = value.toLowerCase();
  return (source ?? []).map(String).filter((choice) => choice.toLowerCase().startsWith(prefix));
}
