const { ServerResponse } = require('node:http');
const { Duplex } = require('node:stream');
const { queryObjects } = require('node:v8');
const { Server } = require('@modelcontextprotocol/server');

const Timeout = setTimeout(() => {}).constructor;

// Subclass prototypes are counted too, so only the difference between two counts is meaningful.
const countInstances = (type) => queryObjects(type, { format: 'count' });

/**
 * Returns resource counts and heap size after a full garbage collection. Objects are counted on the
 * heap, because Node's list of handles omits in-memory sockets and unref'd timers.
 */
exports.measureResources = (emitters) => {
  const listeners = emitters.flatMap((emitter) =>
    emitter.eventNames().flatMap((name) => emitter.listeners(name)),
  );
  const resourceCounts = {
    handles: process.getActiveResourcesInfo().length,
    sockets: countInstances(Duplex),
    timers: countInstances(Timeout),
    listeners: listeners.length,
    responses: countInstances(ServerResponse),
    servers: countInstances(Server),
  };
  global.gc();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return { resourceCounts, heapBytes: heapUsed + arrayBuffers };
};

/** Event counts of the server process. */
exports.counters = {
  acceptedConnections: 0,
  warnings: 0,
  reads: 0,
  writes: 0,
  /** Calls that reached a stalling handler, and how many of those were aborted. */
  stalled: 0,
  aborted: 0,
  /** Handlers that have sent all their progress notifications. */
  flooded: 0,
};
