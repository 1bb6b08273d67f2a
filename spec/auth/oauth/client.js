const request = require('supertest');

const REDIRECT_URI = 'http://127.0.0.1/callback';

/** Submits the login and consent forms, and returns the query of the redirect URI. */
async function submitForms(browser, authorizationUrl) {
  let url = authorizationUrl;
  for (let redirectCount = 0; redirectCount < 10; redirectCount++) {
    if (url.href.startsWith(REDIRECT_URI)) return url.searchParams;
    let response = await browser.get(url.pathname + url.search);
    const prompt = /name="prompt" value="(\w+)"/.exec(response.text)?.[1];
    if (prompt) {
      const form = { prompt, login: 'alice', password: 'any' };
      response = await browser.post(url.pathname).type('form').send(form);
    }
    if (!response.headers.location)
      throw new Error(`Expected a redirect, received: ${response.text}`);
    url = new URL(response.headers.location, url);
  }
  throw new Error('Authorization exceeded 10 redirects');
}

/** Creates an unregistered `OAuthClientProvider`, and a user agent that authorizes it. */
exports.createOAuthClient = () => {
  const storage = {};
  const authorizationUrls = [];
  let browser;
  const authProvider = {
    redirectUrl: REDIRECT_URI,
    clientMetadata: {
      redirect_uris: [REDIRECT_URI],
      grant_types: ['authorization_code', 'refresh_token'],
      token_endpoint_auth_method: 'none',
    },
    redirectToAuthorization: (url) => void authorizationUrls.push(url),
  };
  for (const name of ['clientInformation', 'tokens', 'codeVerifier', 'discoveryState']) {
    authProvider[name] = () => storage[name];
    authProvider[`save${name[0].toUpperCase()}${name.slice(1)}`] = (value) => {
      storage[name] = value;
    };
  }
  return {
    authProvider,
    authorizationUrls,
    completeAuthorization() {
      browser ??= request.agent(authorizationUrls[0].origin);
      return submitForms(browser, authorizationUrls.at(-1));
    },
  };
};
