const { once } = require('node:events');
const { writeFileSync } = require('node:fs');
const { Worker } = require('node:worker_threads');
const { requireFromProject } = require('../project');

// Samples RSS in KiB on a worker thread, because the peak occurs during synchronous work.
const SAMPLER_SOURCE = `
  const { parentPort, workerData: peak } = require('node:worker_threads');
  parentPort.postMessage('sampling');
  for (;;) {
    peak[0] = Math.max(peak[0], process.memoryUsage.rss() / 1024);
    Atomics.wait(peak, 1, 0, 0.2);
  }`;

let memoryWatch;
let eventLoopWatch;
let profiler;
const compiledSchemas = [];

function getThreadCpuMs() {
  const { user, system } = process.threadCpuUsage();
  return (user + system) / 1000;
}

module.exports = {
  /** Microseconds of user and system time, on all threads. */
  getCpuTime() {
    const { user, system } = process.cpuUsage();
    return user + system;
  },

  async watchMemory() {
    const peak = new Int32Array(new SharedArrayBuffer(8));
    const sampler = new Worker(SAMPLER_SOURCE, { eval: true, workerData: peak });
    await once(sampler, 'message');
    peak[0] = 0;
    memoryWatch = { peak, sampler, initialRss: process.memoryUsage.rss() };
  },

  /** Resolves to the peak RSS growth in bytes since `watchMemory`. */
  async getPeakMemory() {
    const { peak, sampler, initialRss } = memoryWatch;
    const peakRss = Math.max(peak[0] * 1024, process.memoryUsage.rss(), initialRss);
    await sampler.terminate();
    return peakRss - initialRss;
  },

  watchEventLoop() {
    const usage = { cpuMs: 0, blockMs: 0, blockCpuMs: 0 };
    let [lastTime, lastCpuMs] = [performance.now(), getThreadCpuMs()];
    function recordTick() {
      const [time, cpuMs] = [performance.now(), getThreadCpuMs()];
      usage.cpuMs += cpuMs - lastCpuMs;
      usage.blockMs = Math.max(usage.blockMs, time - lastTime);
      usage.blockCpuMs = Math.max(usage.blockCpuMs, cpuMs - lastCpuMs);
      [lastTime, lastCpuMs] = [time, cpuMs];
    }
    eventLoopWatch = { usage, recordTick, timer: setInterval(recordTick, 2) };
  },

  /** The main thread's CPU time since `watchEventLoop`, and the longest gap between two timers. */
  getEventLoopUsage() {
    const { usage, recordTick, timer } = eventLoopWatch;
    clearInterval(timer);
    recordTick();
    return usage;
  },

  async startProfile() {
    profiler = new (require('node:inspector/promises').Session)();
    profiler.connect();
    await profiler.post('Profiler.enable');
    await profiler.post('Profiler.setSamplingInterval', { interval: 200 });
    await profiler.post('Profiler.start');
  },

  async saveProfile(file) {
    const { profile } = await profiler.post('Profiler.stop');
    profiler.disconnect();
    writeFileSync(file, JSON.stringify(profile));
  },

  watchCompilations() {
    const { prototype } = requireFromProject('ajv/dist/core').default;
    const { compile } = prototype;
    prototype.compile = function (schema, ...rest) {
      compiledSchemas.push(JSON.stringify(schema));
      return compile.call(this, schema, ...rest);
    };
  },

  countCompilations: () => ({
    total: compiledSchemas.length,
    distinct: new Set(compiledSchemas).size,
  }),
};
