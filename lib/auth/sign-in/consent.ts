import { timingSafeEqual } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { parse as parseForm } from 'node:querystring';
import { promisify } from 'node:util';
import type { Provider } from 'oidc-provider';
import getRawBody from 'raw-body';
import { SetupError } from '../../errors';
import { isRecord } from '../../json';
import { setHead } from '../../middleware';
import { withStoreTimeout } from '../../store';
import { isLoopbackUrl, parseUrl } from '../urls';
import { parseScopes } from '../verifier';
import { filterGrantable } from './accounts';
import type { ConsentView } from './consent-middleware';
import { logSignInError } from './context';
import type { SignInContext } from './context';
import { deriveKey, signText } from './encrypted-table';
import { loadOidcProvider } from './oidc-provider';
import {
  BASE_PAGE_HEADERS,
  forbidCrossOriginReads,
  PAGE_HEADERS,
  renderConsentPage,
  renderErrorPage,
} from './pages';
import type { ConsentDetails } from './pages';
import { CONSENT_PATH } from './routes';

const MAX_FORM_BYTES = 4096;
const MAX_EXPECTED_LOGIN_REDIRECTS = 2;
const LOGIN_REDIRECT_WINDOW_MS = 600_000;
const EXPIRED_DETAIL = 'This request has expired, is complete, or was started in another browser.';

/** A request for the consent page. */
export interface ConsentExchange {
  readonly req: IncomingMessage;
  readonly res: ServerResponse;
  readonly interactionId: string;
  readonly view: ConsentView | undefined;
}

/** A pending authorization request, as oidc-provider has stored it. */
interface AuthorizationRequest {
  readonly params: Readonly<Record<string, string>>;
  readonly clientName: string;
}

/** A pending authorization request, as it applies to the account that is logged in now. */
interface ConsentRequest {
  readonly subject: string;
  readonly clientId: string;
  readonly details: ConsentDetails;
}

/** Shows the consent page, and reports the person's decision to oidc-provider. */
export class ConsentHandler {
  readonly #context: SignInContext;
  readonly #getProvider: () => Provider;
  readonly #csrfKey: Buffer;

  constructor(context: SignInContext, getProvider: () => Provider) {
    this.#context = context;
    this.#getProvider = getProvider;
    this.#csrfKey = deriveKey(context.settings, 'csrf');
  }

  /** Responds to `exchange`, and never rejects. */
  async respond(exchange: ConsentExchange): Promise<void> {
    try {
      await this.#handleRequest(exchange);
    } catch (error) {
      const reference = logSignInError(this.#context.log, error);
      sendErrorPage(exchange.res, 500, `The server failed (reference ${reference}).`);
    }
  }

  async #handleRequest(exchange: ConsentExchange): Promise<void> {
    const { req, res } = exchange;
    forbidCrossOriginReads(res);
    if (!['GET', 'HEAD', 'POST'].includes(req.method!)) {
      return void setHead(res, 405, { allow: 'GET, HEAD, POST' }).end();
    }
    const authorization = await this.#findAuthorizationRequest(exchange);
    if (!authorization) return sendErrorPage(res, 400, EXPIRED_DETAIL);
    const subject = await this.#context.accounts.getSubject(req);
    if (subject === undefined) return this.#redirectToLogin(exchange);
    const request = await this.#describeRequest(exchange, authorization, subject);
    if (req.method !== 'POST') return sendConsentPage(exchange, 200, request.details);

    const { csrfToken, decision } = await readForm(req);
    // A person whose login or scopes have changed since the page was shown gets the current page.
    if (!isSameToken(csrfToken, request.details.csrfToken)) {
      return sendConsentPage(exchange, 403, request.details);
    }
    const isAllowed = decision === 'allow' && request.details.scopes.length > 0;
    const result = isAllowed
      ? { login: { accountId: subject }, consent: { grantId: await this.#createGrant(request) } }
      : { error: 'access_denied', error_description: 'the user denied the request' };
    await this.#getProvider().interactionFinished(req, res, result);
  }

  /** A signed cookie binds the request to the browser that started it. */
  async #findAuthorizationRequest({
    req,
    res,
    interactionId,
  }: ConsentExchange): Promise<AuthorizationRequest | undefined> {
    const provider = this.#getProvider();
    try {
      const { uid, params, prompt } = await provider.interactionDetails(req, res);
      if (uid !== interactionId) return undefined;
      return { params, clientName: prompt.details.clientName } as AuthorizationRequest;
    } catch (error) {
      if (error instanceof loadOidcProvider().errors.SessionNotFound) return undefined;
      throw error;
    }
  }

  async #redirectToLogin({ req, res, interactionId }: ConsentExchange): Promise<void> {
    const { accounts, settings, log } = this.#context;
    const loginUrl = await accounts.getLoginUrl(this.#getPagePath(interactionId), req);
    const { count } = await withStoreTimeout(
      settings.store.increment(`sign-in-login:${interactionId}`, 1, LOGIN_REDIRECT_WINDOW_MS),
    );
    if (count > MAX_EXPECTED_LOGIN_REDIRECTS) {
      log.warnOnce(
        'MCP_LOGIN_LOOP',
        'A browser returned to the consent page repeatedly, and signIn.getSubject() found no ' +
          'login. Mount mcpConsent() after the middleware that loads the login.',
      );
    }
    const location = new URL(loginUrl, settings.resource).href;
    setHead(res, 303, { location, 'cache-control': 'no-store' }).end();
  }

  async #describeRequest(
    { interactionId }: ConsentExchange,
    { params, clientName }: AuthorizationRequest,
    subject: string,
  ): Promise<ConsentRequest> {
    const { settings, accounts } = this.#context;
    const clientId = params.client_id!;
    const account = await accounts.find(subject);
    const requested = parseScopes(params.scope);
    const granted = filterGrantable(requested, account);
    const describeScope = (name: string) => ({ name, description: settings.scopes[name]! });
    const details = {
      serverHost: new URL(settings.resource).host,
      clientName,
      clientHost: parseUrl(clientId)?.host,
      redirectHost: new URL(params.redirect_uri!).host,
      isLoopbackRedirect: isLoopbackUrl(params.redirect_uri),
      accountName: account?.name ?? subject,
      scopes: granted.map(describeScope),
      unavailableScopes: requested.filter((name) => !granted.includes(name)).map(describeScope),
      action: this.#getPagePath(interactionId),
      // It covers the account and the scopes, so Allow grants exactly what the page showed.
      csrfToken: signText(this.#csrfKey, JSON.stringify([interactionId, subject, granted])),
    };
    return { subject, clientId, details };
  }

  #createGrant({ subject, clientId, details }: ConsentRequest): Promise<string> {
    const { clientName, redirectHost } = details;
    const scopes = details.scopes.map(({ name }) => name);
    return this.#context.grants.create(subject, { clientId, clientName, redirectHost, scopes });
  }

  #getPagePath(interactionId: string): string {
    return `${new URL(this.#context.settings.issuer).pathname}${CONSENT_PATH}/${interactionId}`;
  }
}

/** The form's fields, whether or not a body parser has read it. An unreadable form has none. */
async function readForm(req: IncomingMessage): Promise<Record<string, unknown>> {
  const body: unknown = req.readableEnded
    ? (req as { body?: unknown }).body
    : await getRawBody(req, { limit: MAX_FORM_BYTES }).catch(() => undefined);
  if (typeof body === 'string' || Buffer.isBuffer(body)) return parseForm(body.toString());
  return isRecord(body) ? body : {};
}

function isSameToken(received: unknown, expected: string): boolean {
  if (typeof received !== 'string' || Buffer.byteLength(received) !== expected.length) return false;
  return timingSafeEqual(Buffer.from(received), Buffer.from(expected));
}

function sendErrorPage(res: ServerResponse, status: number, detail: string): void {
  if (!res.headersSent) setHead(res, status, PAGE_HEADERS).end(renderErrorPage(detail));
}

async function sendConsentPage(
  { req, res, view }: ConsentExchange,
  status: number,
  details: ConsentDetails,
): Promise<void> {
  if (!view) return void setHead(res, status, PAGE_HEADERS).end(renderConsentPage(details));
  const page =
    typeof view === 'string' ? await renderTemplate(res, view, details) : await view(details, req);
  if (typeof page !== 'string') {
    throw new SetupError('MCP_BAD_OPTION', 'mcpConsent(): "view" must return HTML as a string.');
  }
  const headers = { ...BASE_PAGE_HEADERS, 'content-security-policy': adaptAppPolicy(res) };
  setHead(res, status, headers).end(page);
}

function renderTemplate(res: ServerResponse, name: string, details: ConsentDetails) {
  type Callback = (error: Error | null, page: string) => void;
  const { render } = res as { render?: (name: string, locals: object, done: Callback) => void };
  if (!render) {
    const message = 'mcpConsent(): a template name needs Express. Make "view" a function.';
    throw new SetupError('MCP_BAD_OPTION', message);
  }
  return promisify(render).call(res, name, { ...details });
}

/**
 * A custom view keeps the app's Content Security Policy for its assets. `form-action` is removed,
 * since it would block the redirect to the client, and framing is forbidden.
 */
function adaptAppPolicy(res: ServerResponse): string {
  // String() joins several headers with commas, which also separate the policies within one.
  const policies = String(res.getHeader('content-security-policy') ?? '')
    .split(',')
    .map((policy) =>
      policy
        .split(';')
        .filter((directive) => !/^\s*form-action\b/i.test(directive))
        .join(';')
        .trim(),
    );
  return [...policies.filter(Boolean), "frame-ancestors 'none'"].join(', ');
}
