const { compileFunction } = require('node:vm');
const express = require('express');
const library = require('express-mcp-endpoint');
const { getCodeBlock } = require('../docs/pages');
const { listen } = require('../support/listen');
const { CLIENTS, TOKEN, connect } = require('../support/mcp');
const { launchBrowser } = require('./chromium');

const { code } = getCodeBlock('docs/guides/apps.md: Show an MCP Apps view (js)');

let url;
beforeAll(async () => {
  const app = express();
  const scope = { ...library, app, mcpAuth: () => library.mcpAuth({ token: TOKEN }) };
  compileFunction(code, Object.keys(scope))(...Object.values(scope));
  url = `${await listen(app)}/mcp`;
});

/** Does what a host does: finds the view of the tool, reads it, and calls the tool. */
async function loadApp(kind) {
  const client = await connect(url, { client: kind });
  const [tool] = (await client.listTools()).tools;
  const [view] = (await client.readResource({ uri: tool._meta.ui.resourceUri })).contents;
  return { view, result: await client.call(tool.name) };
}

test.each(CLIENTS)('the %s client reads the view of the route tool, unchanged', async (kind) => {
  const { view } = await loadApp(kind);
  expect(view).toMatchObject({ uri: 'ui://shop/orders', mimeType: 'text/html;profile=mcp-app' });
  expect(code).toContain(`\`${view.text}\``);
});

test('the view completes the handshake, and renders the result as text', async () => {
  const { view, result } = await loadApp();
  const browser = await launchBrowser();
  try {
    const page = await browser.newPage();
    await page.setContent('<iframe sandbox="allow-scripts"></iframe>');
    await page.evaluate(
      ([html, params]) => {
        globalThis.addEventListener('message', ({ source, data: { id, method } }) => {
          const send = (message) => source.postMessage({ jsonrpc: '2.0', ...message }, '*');
          if (method === 'ui/initialize') send({ id, result: {} });
          if (method !== 'ui/notifications/initialized') return;
          send({ method: 'ui/notifications/tool-result', params });
        });
        globalThis.document.querySelector('iframe').srcdoc = html;
      },
      [view.text, result],
    );
    expect(await page.frameLocator('iframe').locator('p').textContent()).toBe('Ann & <Bob>');
  } finally {
    await browser.close();
  }
}, 60_000);
