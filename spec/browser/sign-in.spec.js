const path = require('node:path');
const { Client, StreamableHTTPClientTransport } = require('@modelcontextprotocol/client');
const express = require('express');
const helmet = require('helmet');
const { createApp } = require('../../fixtures/blog/app');
const { createOAuthClient } = require('../auth/oauth/client');
const { listen } = require('../support/listen');
const { memoryLogger } = require('../support/logger');
const { launchBrowser } = require('./chromium');

const { SCREENSHOT_DIRECTORY } = process.env;
const VIEWPORTS = { phone: { width: 360, height: 740 }, desktop: { width: 1280, height: 800 } };

jest.setTimeout(60_000);
let browser;

beforeAll(async () => {
  browser = await launchBrowser();
});

afterAll(() => browser?.close());

/** Starts the demo behind helmet, and a client with its own origin; opens the consent page. */
async function startSignIn({
  username = 'editor',
  clientName = 'Garden Planner',
  ...options
} = {}) {
  const app = express();
  const origin = await listen(app);
  app.use(helmet(), createApp({ origin, logger: memoryLogger() }));
  const clientOrigin = await listen((req, res) => res.end('The client received the response.'));
  const { authProvider, authorizationUrls } = createOAuthClient();
  authProvider.redirectUrl = `${clientOrigin}/callback`;
  authProvider.clientMetadata.client_name = clientName;
  const createTransport = () =>
    new StreamableHTTPClientTransport(new URL(`${origin}/mcp`), { authProvider });
  async function connectClient() {
    const client = new Client({ name: 'spec', version: '1.0.0' });
    await client.connect(createTransport());
    return client;
  }
  await expect(connectClient()).rejects.toThrow(/unauthorized/i);

  const page = await (await browser.newContext(options)).newPage();
  const policyViolations = [];
  page.on('console', (message) => {
    if (/Content Security Policy/i.test(message.text())) policyViolations.push(message.text());
  });
  await page.goto(authorizationUrls[0].href);
  await page.getByLabel('Username').fill(username);
  await page.getByLabel('Password').fill('demo');
  await page.getByRole('button', { name: 'Log in' }).click();
  await page.waitForURL(/\/mcp\/oauth\/consent\//);

  /** Clicks a button of the consent page, and resolves to the query that the client receives. */
  async function decide(name) {
    await page.getByRole('button', { name }).click();
    await page.waitForURL(`${clientOrigin}/callback?*`);
    return new URL(page.url()).searchParams;
  }
  return { origin, page, policyViolations, decide, connectClient, createTransport, authProvider };
}

test('a person logs in, allows a client, and disconnects it, without scripts', async () => {
  const { origin, page, policyViolations, decide, connectClient, createTransport, authProvider } =
    await startSignIn({ javaScriptEnabled: false });
  expect(await page.getByRole('heading', { level: 1 }).innerText()).toContain('Garden Planner');

  await createTransport().finishAuth(await decide('Allow'));
  const client = await connectClient();
  const createPost = () =>
    client.callTool({ name: 'create_post', arguments: { title: 'Mulch', body: 'Use straw.' } });
  expect((await createPost()).structuredContent).toMatchObject({ author: 'editor' });

  await page.goto(origin);
  await page.getByRole('link', { name: 'Apps' }).click();
  expect(await page.getByRole('article').innerText()).toContain('Garden Planner');
  await page.getByRole('button', { name: 'Disconnect' }).click();
  await page.getByText('No app has access').waitFor();

  authProvider.invalidateCredentials = () => authProvider.saveTokens(undefined);
  await expect(createPost()).rejects.toThrow(/unauthorized/i);
  expect(policyViolations).toEqual([]);
  await client.close();
});

test('a person denies a client', async () => {
  const { origin, page, decide } = await startSignIn();

  const query = await decide('Deny');

  expect([query.get('error'), query.get('code')]).toEqual(['access_denied', null]);
  await page.goto(`${origin}/apps`);
  expect(await page.locator('body').innerText()).toContain('No app has access');
});

test('the consent page cannot be framed by a page of the same site', async () => {
  const { page } = await startSignIn();
  const frame = `<iframe src="${page.url()}"></iframe>`;
  const parentOrigin = await listen((req, res) =>
    res.setHeader('content-type', 'text/html').end(frame),
  );

  await page.goto(parentOrigin);

  expect(page.frames()[1].url()).toMatch(/^chrome-error:/);
});

describe.each(Object.keys(VIEWPORTS))('the consent page on a %s', (device) => {
  test.each([
    ['light', 'rgb(255, 255, 255)', { username: 'editor' }],
    ['dark', 'rgb(26, 29, 34)', { username: 'reader', clientName: `<b>${'W'.repeat(80)}</b>` }],
  ])('is styled and fits the width in %s mode', async (colorScheme, background, options) => {
    const viewport = VIEWPORTS[device];
    const { page, policyViolations } = await startSignIn({ ...options, viewport, colorScheme });
    if (SCREENSHOT_DIRECTORY) {
      const file = path.join(SCREENSHOT_DIRECTORY, `consent-${device}-${colorScheme}.png`);
      await page.screenshot({ path: file, fullPage: true });
    }

    const layout = await page.evaluate(`({
      background: getComputedStyle(document.querySelector('main')).backgroundColor,
      width: document.documentElement.scrollWidth,
      injectedElementCount: document.querySelectorAll('b').length,
    })`);

    expect(layout).toEqual({ background, width: viewport.width, injectedElementCount: 0 });
    expect(policyViolations).toEqual([]);
  });
});
