import type { CallContext } from '../catalog';
import type { Services } from './stage';

/**
 * Waits until fewer than `maxConcurrentCalls` are running. The slot, and the bytes that the call
 * reserves for its response, are released when the call ends.
 */
export function acquireSlot(
  context: CallContext,
  { slots, byteBudget }: Services,
): void | Promise<void> {
  // V8 allocates a function literal that is assigned to a property in its old generation, where it
  // would retain the whole call until a full collection. So each is declared first.
  const reserveBytes = (byteCount: number): boolean => byteBudget.reserve(context, byteCount);
  context.reserveBytes = reserveBytes;
  // `call.request()` runs in the slot of its parent. A second slot could deadlock.
  if (context.parent) return;
  const { pending, release } = slots.acquire();
  const onEnd = (): void => {
    release();
    byteBudget.releaseWhenSent(context);
  };
  context.lifetime.onEnd = onEnd;
  return pending;
}
