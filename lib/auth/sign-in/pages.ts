import { hash } from 'node:crypto';
import type { ServerResponse } from 'node:http';

/** A scope, with its description from `signIn.scopes`. */
export interface ConsentScope {
  readonly name: string;
  readonly description: string;
}

/**
 * The data of the consent page. A custom view must escape every string, and post `csrfToken` and
 * `decision` (`allow` or `deny`) to `action`.
 *
 * @example
 * ```ejs
 * <form method="post" action="<%= action %>">
 *   <input type="hidden" name="csrfToken" value="<%= csrfToken %>">
 *   <button name="decision" value="allow">Allow <%= clientName %></button>
 * </form>
 * ```
 */
export interface ConsentDetails {
  /** The app's own host. */
  readonly serverHost: string;
  /** Chosen by the client, and not verified. */
  readonly clientName: string;
  /** The host of the client's metadata document. Absent for a client that registered itself. */
  readonly clientHost: string | undefined;
  /** The host that receives the authorization code. MCP requires that the page shows it. */
  readonly redirectHost: string;
  /** Whether `redirectHost` is the person's own computer, where any program may be listening. */
  readonly isLoopbackRedirect: boolean;
  readonly accountName: string;
  /** What Allow grants. If it is empty, only Deny works. */
  readonly scopes: readonly ConsentScope[];
  /** What the client requested, but the account may not grant. */
  readonly unavailableScopes: readonly ConsentScope[];
  readonly action: string;
  readonly csrfToken: string;
}

const STYLE = `
:root{color-scheme:light dark;font:16px/1.5 system-ui,sans-serif;
--page:light-dark(#f3f4f6,#0e1013);--card:light-dark(#fff,#1a1d22);--text:light-dark(#16181d,#eceef1);
--muted:light-dark(#565d68,#a3aab5);--border:light-dark(#d9dce1,#363b44);--accent:light-dark(#1d56d8,#8ab0ff)}
*{box-sizing:border-box;margin:0}
body{display:grid;place-items:center;min-height:100dvh;padding:1rem;background:var(--page);color:var(--text)}
main{display:grid;grid-template-columns:minmax(0,1fr);gap:1.25rem;width:100%;max-width:28rem;padding:clamp(1.25rem,6vw,2rem);
border:1px solid var(--border);border-radius:1rem;background:var(--card);overflow-wrap:anywhere}
h1{font-size:1.375rem;line-height:1.3;font-weight:650;overflow:hidden}
h2{margin-bottom:.5rem;font-size:1rem;font-weight:600}
dl{display:grid;grid-template-columns:auto 1fr;gap:.375rem 1rem;padding:.875rem 1rem;border-radius:.625rem;background:var(--page)}
dt{color:var(--muted);white-space:nowrap}
dd{font-weight:600}
@media (width<28rem){dl{grid-template-columns:1fr;gap:0}dt{font-size:.875rem}dd+dt{margin-top:.5rem}}
ul{display:grid;gap:.5rem;padding:0;list-style:none}
li{position:relative;padding-left:1.625rem}
li::before{content:"";position:absolute;top:.3rem;left:.375rem;width:.35rem;height:.7rem;
border:solid var(--accent);border-width:0 2px 2px 0;rotate:45deg}
.unavailable li{color:var(--muted)}
.unavailable li::before{top:.7rem;left:.2rem;width:.7rem;height:0;border-color:var(--muted);rotate:none}
code{display:block;color:var(--muted);font:.8125rem/1.3 ui-monospace,monospace}
.note{color:var(--muted);font-size:.875rem}
.warning{padding:.75rem 1rem;border-radius:.625rem;font-size:.875rem;
background:light-dark(#fff4d6,#382d10);color:light-dark(#5c4300,#f5dc9a)}
form{display:flex;gap:.75rem}
button{flex:1;min-height:2.875rem;border:1px solid var(--border);border-radius:.625rem;
background:none;color:inherit;font:inherit;font-weight:600;cursor:pointer}
button:hover{background:var(--page)}
button[value=allow]{border-color:transparent;background:var(--accent);color:light-dark(#fff,#0e1013)}
button[value=allow]:hover{filter:brightness(1.1)}
a{color:var(--accent)}
:focus-visible{outline:2px solid var(--accent);outline-offset:2px}`;

/** The headers of every page, a custom view included. */
export const BASE_PAGE_HEADERS = {
  'content-type': 'text/html; charset=utf-8',
  'cache-control': 'no-store',
  // With `no-referrer`, the form has `Origin: null`, which an app's origin check rejects.
  'referrer-policy': 'same-origin',
  'x-frame-options': 'DENY',
  'x-content-type-options': 'nosniff',
};

/**
 * The headers of the built-in pages. The policy has no `form-action`, because Chromium applies it to
 * the redirects that follow the form, and they end at the client.
 */
export const PAGE_HEADERS = {
  ...BASE_PAGE_HEADERS,
  'content-security-policy':
    `default-src 'none'; style-src 'sha256-${hash('sha256', STYLE, 'base64')}'; ` +
    `base-uri 'none'; frame-ancestors 'none'`,
};

/**
 * Undoes the app's CORS middleware (RFC 9700, 2.6). An origin that can read the consent page has its
 * CSRF token, and can approve a client without the person.
 */
export function forbidCrossOriginReads(res: ServerResponse): void {
  res.removeHeader('access-control-allow-origin');
}

/** Markup, as opposed to text. */
class Html {
  constructor(readonly source: string) {}
}

type Content = string | false | undefined | Html | readonly Html[];

function serializeContent(content: Content): string {
  if (!content) return '';
  if (content instanceof Html) return content.source;
  if (typeof content !== 'string') return content.map(serializeContent).join('');
  return content.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** A template tag that escapes every interpolated string. */
function markup(strings: TemplateStringsArray, ...values: Content[]): Html {
  return new Html(String.raw({ raw: strings }, ...values.map(serializeContent)));
}

function renderPage(title: string, body: Html): string {
  return markup`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<style>${new Html(STYLE)}</style>
<main>
${body}
</main>
</html>
`.source;
}

function renderScopes(heading: string, className: string, scopes: readonly ConsentScope[]) {
  const items = scopes.map(
    ({ name, description }) => markup`<li>${description} <code>${name}</code></li>`,
  );
  return (
    items.length > 0 &&
    markup`<section class="${className}"><h2>${heading}</h2><ul>${items}</ul></section>`
  );
}

function renderNotice({ scopes, isLoopbackRedirect, redirectHost }: ConsentDetails): Html {
  if (scopes.length === 0) {
    return markup`<p class="warning">This account cannot give the app any of the access that it asks for.</p>`;
  }
  return isLoopbackRedirect
    ? markup`<p class="warning">Access goes to a program on this device, and any program can use this name. Allow it only if you have just started connecting.</p>`
    : markup`<p class="note">The app chose its own name. Allow it only if you have just started connecting and you trust <strong>${redirectHost}</strong>.</p>`;
}

/** The built-in consent page. */
export function renderConsentPage(details: ConsentDetails): string {
  const { serverHost, clientName, clientHost, scopes } = details;
  return renderPage(
    `Connect an app to ${serverHost}`,
    markup`<h1>Connect <bdi>${clientName}</bdi> to ${serverHost}?</h1>
<dl>
<dt>Account</dt><dd><bdi>${details.accountName}</bdi></dd>
${clientHost && markup`<dt>Publisher</dt><dd>${clientHost}</dd>`}
<dt>Redirects to</dt><dd>${details.redirectHost}</dd>
</dl>
${renderScopes('It will be able to', 'granted', scopes)}
${renderScopes('Not available to this account', 'unavailable', details.unavailableScopes)}
${renderNotice(details)}
<form method="post" action="${details.action}">
<input type="hidden" name="csrfToken" value="${details.csrfToken}">
<button name="decision" value="deny">Deny</button>
${scopes.length > 0 && markup`<button name="decision" value="allow">Allow</button>`}
</form>`,
  );
}

/** The page for a failed request. `returnUrl` reports the error to the client. */
export function renderErrorPage(detail: string, returnUrl?: string): string {
  const advice = returnUrl
    ? markup`<a href="${returnUrl}">Continue to ${new URL(returnUrl).host}</a>, if you trust that site.`
    : 'Return to the app that sent you here, and connect again.';
  return renderPage(
    'The app was not connected',
    markup`<h1>The app was not connected</h1>
<p>${detail}</p>
<p class="note">${advice}</p>`,
  );
}
