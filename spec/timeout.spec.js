const { TimeoutError, withTimeout } = require('../lib/timeout');

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

const error = new Error('Failed.');

test.each([
  ['a value', () => 1, { status: 'fulfilled', value: 1 }],
  ['a fulfilled promise', () => Promise.resolve(1), { status: 'fulfilled', value: 1 }],
  ['a rejected promise', () => Promise.reject(error), { status: 'rejected', reason: error }],
])('settles with %s, and clears its timer', async (_, createWork, expected) => {
  expect(await Promise.allSettled([withTimeout(createWork(), 100, 'load()')])).toEqual([expected]);
  await jest.advanceTimersByTimeAsync(0);
  expect(jest.getTimerCount()).toBe(0);
});

test('rejects at timeoutMs with a TimeoutError that names the subject', async () => {
  const onRejected = jest.fn();
  void withTimeout(new Promise(() => {}), 100, 'load()').catch(onRejected);

  await jest.advanceTimersByTimeAsync(99);
  expect(onRejected).not.toHaveBeenCalled();
  await jest.advanceTimersByTimeAsync(1);
  const [[reason]] = onRejected.mock.calls;
  expect(reason).toBeInstanceOf(TimeoutError);
  expect(String(reason)).toBe('TimeoutError: load() timed out after 100 ms.');
});

test('keeps the TimeoutError when the work rejects after the timeout', async () => {
  const work = Promise.withResolvers();
  const outcome = withTimeout(work.promise, 100, 'load()').catch((reason) => reason);

  jest.advanceTimersByTime(100);
  work.reject(error);
  expect(await outcome).toBeInstanceOf(TimeoutError);
});
