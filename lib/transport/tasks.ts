import { McpServer } from '@modelcontextprotocol/server';
import type { Server, ServerOptions } from '@modelcontextprotocol/server';
import type { TaskStore } from '@modelcontextprotocol/server/ext/tasks';
import { lazy } from '../lazy';
import type { TaskCaller } from '../pipeline';
import type { ServerConfig } from './config';
import { toProtocolError } from './handlers';

const loadExtension = lazy(
  () =>
    require('@modelcontextprotocol/server/ext/tasks') as typeof import('@modelcontextprotocol/server/ext/tasks'),
);

/** Whether a 2026 request for `method` needs a server with the tasks extension. */
export function needsTasksExtension(method: string): boolean {
  return method === 'server/discover' || method.startsWith('tasks/');
}

/** Creates a server that advertises the tasks extension, and serves its methods to one caller. */
export function createTasksServer(
  { serverInfo, pipeline: { tasks }, log }: ServerConfig,
  { capabilities = {}, ...options }: ServerOptions,
  caller: TaskCaller,
): Server {
  function throwMasked(error: unknown): never {
    throw toProtocolError(error, undefined, log);
  }

  // The pipeline's `startTask` stage creates tasks, so the extension's `create()` is never called.
  const store: Omit<TaskStore, 'create'> = {
    get: (taskId) => tasks.get(taskId, caller).catch(throwMasked),
    update: (taskId, responses) => tasks.update(taskId, responses, caller).catch(throwMasked),
    cancel: (taskId) => tasks.cancel(taskId, caller).catch(throwMasked),
  };
  const extensions = [new (loadExtension().TasksExtension)(store as TaskStore)];
  // Only `McpServer` installs extensions. Given capabilities, it would also register its own handlers.
  const { server } = new McpServer(serverInfo, { ...options, extensions });
  server.registerCapabilities(capabilities);
  return server;
}
