const { spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');

const ROOT = path.join(__dirname, '../..');
const PACKAGES = ['express', 'express4', 'connect', 'morgan', 'pino', 'tsx'];

exports.BIN = path.join(ROOT, 'dist/cli/main.js');
exports.DEMO = path.join(ROOT, 'fixtures/blog/index.js');

exports.REQUIRE_SOURCE = `
  const express = require('express');
  const { mcpAuth, mcpEndpoint, mcpTool, serveStdio } = require('express-mcp-endpoint');`;

exports.IMPORT_SOURCE = `
  import express from 'express';
  import { mcpAuth, mcpEndpoint, mcpTool, serveStdio } from 'express-mcp-endpoint';`;

/** Source code that creates `app`, with the single tool `ping`. */
exports.APP_SOURCE = `
  const app = express();
  app.use(mcpAuth(), mcpEndpoint());
  app.get('/ping', mcpTool({ name: 'ping', description: 'Answer with a pong.' }), (req, res) => {
    globalThis.onPing?.();
    res.json({ pong: true });
  });`;

exports.PING_REQUEST = `${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'ping' } })}\n`;

/** Spawns `command`. `exited` resolves to its exit code, signal, stdout and stderr. */
function startProcess(command, args, options) {
  const child = spawn(command, args, { timeout: 15_000, ...options });
  const output = { stdout: '', stderr: '' };
  for (const name of Object.keys(output)) {
    child[name]?.setEncoding('utf8').on('data', (text) => (output[name] += text));
  }
  child.stdin?.on('error', () => {});
  const exited = once(child, 'close').then(([code, signal]) => ({ code, signal, ...output }));
  return { child, exited };
}

exports.startProcess = startProcess;

const directories = [];
afterAll(() =>
  directories.forEach((directory) => fs.rmSync(directory, { recursive: true, force: true })),
);

/** Creates a temporary project with `files` and the built package installed. */
exports.createProject = (files = {}) => {
  const dir = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'mcp cli-')));
  directories.push(dir);
  fs.mkdirSync(path.join(dir, 'node_modules'));
  const linkPackage = (name, target) =>
    fs.symlinkSync(target, path.join(dir, 'node_modules', name), 'junction');
  linkPackage('express-mcp-endpoint', ROOT);
  for (const name of PACKAGES) linkPackage(name, path.join(ROOT, 'node_modules', name));
  for (const [name, text] of Object.entries({ 'package.json': '{ "name": "shop" }', ...files })) {
    fs.mkdirSync(path.dirname(path.join(dir, name)), { recursive: true });
    fs.writeFileSync(path.join(dir, name), text);
  }

  const startNode = (args, options) =>
    startProcess(process.execPath, args, { cwd: dir, ...options });
  const runNode = (args, { input = '', ...options } = {}) => {
    const { child, exited } = startNode(args, options);
    child.stdin?.end(input);
    return exited;
  };
  return {
    dir,
    runNode,
    startNode,
    runCli: (args, options) => runNode([exports.BIN, ...args], options),
  };
};
