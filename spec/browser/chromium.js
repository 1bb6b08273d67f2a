const { existsSync } = require('node:fs');
const path = require('node:path');
const { chromium } = require('playwright-core');

const CHROMIUM_FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--no-proxy-server',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
];

function findChromium() {
  const executable = process.env.PATH.split(path.delimiter)
    .flatMap((directory) =>
      ['chromium', 'chromium-browser'].map((name) => path.join(directory, name)),
    )
    .find(existsSync);
  if (!executable) throw new Error('These tests need "chromium" on PATH.');
  return executable;
}

/** Launches the headless Chromium on PATH, which can reach only the loopback address. */
exports.launchBrowser = () =>
  chromium.launch({ executablePath: findChromium(), args: CHROMIUM_FLAGS });
