import { createReadStream, createWriteStream, fstatSync } from 'node:fs';
import { Socket } from 'node:net';
import type { Readable, Writable } from 'node:stream';
import { isatty, ReadStream, WriteStream } from 'node:tty';

// The parent process's stdin and stdout, as the child inherits them from main.ts.
const INPUT_FD = 3;
const OUTPUT_FD = 4;

/** Whether the user's stdin is a terminal. */
export function isInteractive(): boolean {
  return isatty(INPUT_FD);
}

/** Whether the user's stdout is a terminal. */
export function isOutputTerminal(): boolean {
  return isatty(OUTPUT_FD);
}

/** Opens the user's stdin. The stream keeps the process alive until it closes. */
export function openInput(): Readable {
  if (isatty(INPUT_FD)) return new ReadStream(INPUT_FD);
  if (isPipe(INPUT_FD)) return new Socket({ fd: INPUT_FD, readable: true, writable: false });
  return createReadStream('', { fd: INPUT_FD });
}

/** Opens the user's stdout. */
export function openOutput(): Writable {
  if (isatty(OUTPUT_FD)) return new WriteStream(OUTPUT_FD);
  if (isPipe(OUTPUT_FD)) return new Socket({ fd: OUTPUT_FD, readable: false, writable: true });
  return createWriteStream('', { fd: OUTPUT_FD });
}

/** Writes `text` to the user's stdout and resolves once it is flushed. Ignores `EPIPE`. */
export function writeOutput(text: string): Promise<void> {
  const { promise, resolve, reject } = Promise.withResolvers<void>();
  openOutput()
    .on('error', () => {})
    .write(text, (error?: NodeJS.ErrnoException | null) => {
      if (error && error.code !== 'EPIPE') reject(error);
      else resolve();
    });
  return promise;
}

function isPipe(fd: number): boolean {
  const stats = fstatSync(fd);
  return stats.isFIFO() || stats.isSocket();
}
