import type { IncomingMessage, ServerResponse } from 'node:http';
import { SetupError } from '../../errors';
import { INJECTION_CONTEXT } from '../../injection-context';
import { lazy } from '../../lazy';
import { sendProblem, setHead } from '../../middleware';
import type { Middleware } from '../../middleware';
import { is } from '../../options';
import type { TokenVerifier, VerifierContext } from '../verifier';
import { Accounts, toSubject } from './accounts';
import { ConsentHandler } from './consent';
import { deferToConsentMiddleware } from './consent-middleware';
import type { ConsentView } from './consent-middleware';
import { logSignInError } from './context';
import type { SignInContext } from './context';
import { EncryptedTable } from './encrypted-table';
import { Grants } from './grants';
import type { SignInGrant } from './grants';
import { checkOidcProvider } from './oidc-provider';
import type { AccountId, SignInSettings } from './options';
import { forbidCrossOriginReads } from './pages';
import { createProvider } from './provider';
import { RefreshRotation } from './refresh-rotation';
import { createRouteMatcher } from './routes';
import { createSignInVerifier } from './token-verifier';

// These endpoints read no cookie, so a client in any page may call them.
const CORS_HEADERS = {
  'access-control-allow-origin': '*',
  'access-control-expose-headers': 'WWW-Authenticate, Retry-After',
};
const PREFLIGHT_HEADERS = {
  'access-control-allow-methods': 'GET, POST',
  'access-control-allow-headers': 'Authorization, *',
  'access-control-max-age': '3600',
};

/**
 * The methods for a "connected apps" page. Both reject unless `mcpAuth()` has `signIn`.
 *
 * @example
 * ```js
 * app.get('/apps', async (req, res) => res.json(await auth.listGrants(req.user.id)));
 * ```
 */
export interface GrantMethods {
  /** The clients that have access to an account, most recently used first. */
  listGrants(this: void, subject: AccountId): Promise<SignInGrant[]>;
  /** Disconnects one client from an account, or every client if `clientId` is omitted. */
  revokeGrants(this: void, subject: AccountId, clientId?: string): Promise<void>;
}

/** The parts of sign-in that `mcpAuth()` uses. */
export interface SignIn {
  /** Serves the authorization server's URLs, and passes on every other request. */
  readonly middleware: Middleware;
  readonly verifyToken: TokenVerifier;
  readonly grantMethods: GrantMethods;
}

/** Creates the authorization server for the endpoint at `path`. */
export function createSignIn(
  settings: SignInSettings,
  path: string,
  verifierContext: VerifierContext,
): SignIn {
  checkOidcProvider();
  const context: SignInContext = {
    ...verifierContext,
    settings,
    accounts: new Accounts(settings, verifierContext.toPrincipal),
    grants: new Grants(settings),
    refreshRotation: new RefreshRotation(settings),
    accessTokens: new EncryptedTable(settings, 'access-token'),
  };
  return {
    middleware: createMiddleware(context, path),
    verifyToken: createSignInVerifier(context),
    grantMethods: createGrantMethods(context.grants),
  };
}

function createMiddleware(context: SignInContext, path: string): Middleware {
  const { settings, log } = context;
  const matchRoute = createRouteMatcher(settings.issuer, path);
  const getProvider = lazy(() => createProvider(context));
  const getProviderHandler = lazy(() => getProvider().callback());
  const consentHandler = new ConsentHandler(context, getProvider);

  async function callProvider(req: IncomingMessage, res: ServerResponse, url: string) {
    try {
      req.url = url;
      await getProviderHandler()(req, res);
    } catch (error) {
      sendProblem(res, 500, `Sign-in failed (reference ${logSignInError(log, error)}).`);
    }
  }

  return (req, res, next) => {
    const route = matchRoute(req.url);
    if (!route) return next();
    // With a login from `actAs`, a tool call could otherwise approve a consent of its own.
    if (INJECTION_CONTEXT in req.socket) {
      return sendProblem(res, 403, 'An MCP call cannot call the authorization server.');
    }
    if (route.kind === 'consent') {
      const { interactionId } = route;
      const respond = (view?: ConsentView) =>
        void consentHandler.respond({ req, res, interactionId, view });
      deferToConsentMiddleware(req, res, respond, log);
      return next();
    }
    if (route.kind === 'api') {
      setHead(res, 200, CORS_HEADERS);
      if (req.method === 'OPTIONS') return void setHead(res, 204, PREFLIGHT_HEADERS).end();
    } else {
      forbidCrossOriginReads(res);
    }
    void callProvider(req, res, route.url);
  };
}

function createGrantMethods(grants: Grants): GrantMethods {
  return {
    listGrants: async (subject) => grants.list(toSubject(subject, 'The subject of listGrants()')),
    async revokeGrants(subject, clientId) {
      if (clientId !== undefined && !is.text.test(clientId)) {
        const message = 'revokeGrants(): "clientId" must be a non-empty string, or be omitted.';
        throw new SetupError('MCP_BAD_OPTION', message);
      }
      await grants.revoke(
        toSubject(subject, 'The subject of revokeGrants()'),
        (grant) => clientId === undefined || grant.clientId === clientId,
      );
    },
  };
}
