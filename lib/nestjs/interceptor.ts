import { AsyncLocalStorage } from 'node:async_hooks';
import type { IncomingMessage } from 'node:http';
import { RequestTimeoutException } from '@nestjs/common';
import type { CallHandler, NestInterceptor, PipeTransform } from '@nestjs/common';
import { defer, tap } from 'rxjs';
import type { Observable } from 'rxjs';
import { enterHandler, getMcpCall } from '../express';

/** A pipe does not receive the request, so it finds the signal of its MCP call here. */
const signalStorage = new AsyncLocalStorage<AbortSignal | undefined>();

// An exception unwinds the outer interceptors, which may hold a transaction. Nest logs any other
// kind than an `HttpException`.
const createAbortException = (): Error => new RequestTimeoutException('The MCP call was aborted.');

function traceMethod(req: IncomingMessage, next: CallHandler): Observable<unknown> {
  const recordFailure = enterHandler(req);
  if (!recordFailure) throw createAbortException();
  let hasReturned = false;
  return next.handle().pipe(
    tap({
      next: () => (hasReturned = true),
      error: (cause: unknown) =>
        recordFailure(Error.isError(cause) ? cause : new Error('The method threw.', { cause })),
      unsubscribe() {
        if (!hasReturned) recordFailure(new Error('An interceptor did not wait for the method.'));
      },
    }),
  );
}

/**
 * The innermost interceptor of an exposed method. It tells the tracer whether the method ran and
 * returned, since an exception filter or an interceptor may send a 200 in either case.
 */
export const tracingInterceptor: NestInterceptor = {
  intercept(context, next) {
    const isHttp = context.getType() === 'http';
    const req = isHttp ? context.switchToHttp().getRequest<IncomingMessage>() : undefined;
    const call = req && getMcpCall(req);
    // A queue may resume an ordinary request in the async context of another request's MCP call.
    if (!call) return signalStorage.run(undefined, () => next.handle());
    return defer(() => signalStorage.run(call.signal, traceMethod, req, next));
  },
};

/**
 * The last pipe of each parameter of an exposed method. Pipes run after the innermost interceptor
 * and may wait, so this keeps the method from running if the call was aborted meanwhile.
 */
export const abortCheckPipe: PipeTransform = {
  transform(value: unknown) {
    if (signalStorage.getStore()?.aborted) throw createAbortException();
    return value;
  },
};
