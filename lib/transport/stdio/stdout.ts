import type { StdioOptions } from 'node:child_process';
import { syncBuiltinESMExports } from 'node:module';
import { isRecord } from '../../json';

/** The part of a writable stream that the stdio transport uses. */
export interface OutputStream {
  write(text: string, onFlushed?: () => void): unknown;
  on(event: 'error', listener: () => void): unknown;
}

const STDOUT_FD = 1;
const STDERR_FD = 2;

// Loggers such as pino bypass `process.stdout` and write to the file descriptor.
const FS_WRITE_METHODS = [
  'write',
  'writeSync',
  'writev',
  'writevSync',
  'writeFileSync',
  'appendFileSync',
];
const SPAWN_METHODS = ['spawn', 'spawnSync', 'fork', 'execSync', 'execFileSync'];

/**
 * Wraps `output` so that the first write of a tick is sent at once, and the other writes of that
 * tick together. The system call is the most expensive part of a small response.
 */
export function batchWrites(output: OutputStream): OutputStream {
  let buffered: string | undefined;
  const flushBuffer = (): void => {
    if (buffered) output.write(buffered);
    buffered = undefined;
  };
  return {
    on: (event, listener) => output.on(event, listener),
    write(text, onFlushed) {
      if (buffered !== undefined && !onFlushed) return void (buffered += text);
      if (buffered === undefined) process.nextTick(flushBuffer);
      output.write((buffered ?? '') + text, onFlushed);
      buffered = '';
    },
  };
}

/**
 * Redirects to stderr whatever this thread prints from now on, and returns the only stream that
 * still writes to stdout. Node has no `dup2()`, so each API that reaches the descriptor is patched.
 */
export function redirectStdout(): OutputStream {
  const { stdout, stderr } = process;
  const writeToStdout = stdout.write.bind(stdout);
  let isWritingProtocol = false;

  stdout.write = stderr.write.bind(stderr);
  // A stream that is piped to stdout waits for this event after stderr has signalled backpressure.
  stderr.on('drain', () => stdout.emit('drain'));
  // When stdout is a file, its stream also writes through `fs`.
  const redirectDescriptor = ([fd, ...rest]: unknown[]): unknown[] => [
    fd === STDOUT_FD && !isWritingProtocol ? STDERR_FD : fd,
    ...rest,
  ];
  for (const name of FS_WRITE_METHODS) {
    patchArguments(require('node:fs') as object, name, redirectDescriptor);
  }
  for (const name of SPAWN_METHODS) {
    patchArguments(require('node:child_process') as object, name, (args) =>
      redirectChildStdout(args, name === 'fork'),
    );
  }
  syncBuiltinESMExports();

  return {
    on: (event, listener) => stdout.on(event, listener),
    write(text, onFlushed) {
      isWritingProtocol = true;
      writeToStdout(text, onFlushed);
      isWritingProtocol = false;
    },
  };
}

function patchArguments(
  target: object,
  methodName: string,
  mapArguments: (args: unknown[]) => unknown[],
): void {
  const methods = target as Record<string, (...args: unknown[]) => unknown>;
  // A proxy keeps the properties that `util.promisify()` reads.
  methods[methodName] = new Proxy(methods[methodName]!, {
    apply: (method, self, args) => Reflect.apply(method, self, mapArguments(args)),
  });
}

/** Gives a child process stderr wherever it would inherit stdout, as `fork()` does by default. */
function redirectChildStdout(args: unknown[], isFork: boolean): unknown[] {
  const optionsIndex = args.findIndex((arg, index) => index > 0 && isRecord(arg));
  const options = (args[optionsIndex] ?? {}) as { stdio?: StdioOptions; silent?: boolean };
  let stdio = options.stdio ?? (isFork && !options.silent ? 'inherit' : undefined);
  if (stdio === 'inherit') stdio = isFork ? [0, 1, 2, 'ipc'] : [0, 1, 2];
  if (!Array.isArray(stdio)) return args;
  const isStdout = (target: unknown, fd: number): boolean =>
    target === STDOUT_FD || target === process.stdout || (target === 'inherit' && fd === STDOUT_FD);
  const redirected = {
    ...options,
    stdio: stdio.map((target, fd) => (isStdout(target, fd) ? STDERR_FD : target)),
  };
  if (optionsIndex === -1) return [args[0], args[1] ?? [], redirected];
  return args.with(optionsIndex, redirected);
}
