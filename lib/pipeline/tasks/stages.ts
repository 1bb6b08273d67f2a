import type { CallContext } from '../../catalog';
import { CallError } from '../../errors';
import { collectInput } from '../input-requests';
import type { Services } from '../stage';
import { TaskChannel } from './channel';

/** Fails a call of a tool with `task: 'required'` if its client does not declare the extension. */
export function requireTaskSupport({ operation, channel, parent }: CallContext): void {
  const { name, task } = operation.options;
  if (task !== 'required' || channel.supportsTasks || parent) return;
  throw new CallError(
    'declined',
    `${name} was not run: it runs only as a task, and this client does not support tasks. ` +
      'Do not retry.',
    { missingCapability: 'tasks' },
  );
}

/** Sends the tool's `askFirst` requests, and then lets a task's remaining stages outlive the request. */
export function startTask(context: CallContext, { tasks }: Services): void | Promise<void> {
  const { operation, channel, parent } = context;
  if (parent) return;
  if (operation.options.askFirst) collectInput(context, operation.options.askFirst);
  if (channel instanceof TaskChannel) return tasks.start(context, channel);
}
