import type { CallToolResult } from '@modelcontextprotocol/server';
import type { DetailedTask } from '@modelcontextprotocol/server/ext/tasks';
import type { InputRequests } from '../../catalog';
import type { TaskRecord } from './table';

const POLL_INTERVAL_MS = 1000;
const INTERNAL_ERROR_CODE = -32603;

/** The input requests of a running task that have no response yet. */
export function getOpenRequests({ inputRequests, inputResponses }: TaskRecord): InputRequests {
  return Object.fromEntries(
    Object.entries(inputRequests).filter(([key]) => !Object.hasOwn(inputResponses, key)),
  );
}

/** A task as the protocol has it. `result` is that of a completed task, if it is still stored. */
export function toProtocolTask(record: TaskRecord, result?: object): DetailedTask {
  const { taskId, status, statusMessage, ttlMs } = record;
  const task = {
    taskId,
    statusMessage,
    createdAt: new Date(record.createdAt).toISOString(),
    lastUpdatedAt: new Date(record.updatedAt).toISOString(),
    ttlMs,
    pollIntervalMs: POLL_INTERVAL_MS,
  };
  switch (status) {
    case 'working': {
      const inputRequests = getOpenRequests(record);
      if (Object.keys(inputRequests).length === 0) return { ...task, status };
      return { ...task, status: 'input_required', inputRequests };
    }
    case 'completed':
      return { ...task, status, result: { ...(result ?? describeLostResult(record)) } };
    case 'failed':
      return { ...task, status, error: { code: INTERNAL_ERROR_CODE, message: statusMessage! } };
    case 'cancelled':
      return { ...task, status };
  }
}

function describeLostResult({ toolName, isError }: TaskRecord): CallToolResult {
  const text = `${toolName} ${isError ? 'failed' : 'succeeded'}, but its result is no longer stored.`;
  return { content: [{ type: 'text', text }], isError };
}
