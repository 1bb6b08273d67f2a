import type { Adapter, AdapterFactory, AdapterPayload } from 'oidc-provider';
import type { SignInContext } from './context';
import { EncryptedTable } from './encrypted-table';
import { getGrantSubject } from './grants';
import { loadOidcProvider } from './oidc-provider';
import type { EnforceRateLimit } from './rate-limits';

const UNUSED_CLIENT_TTL_MS = 24 * 3_600_000;
// Longer than a grant, so that a client whose grant has expired can still be authorized again.
const USED_CLIENT_TTL_MS = 365 * 24 * 3_600_000;
const CONSUMED_CODE_TTL_MS = 600_000;

const doNothing = async (): Promise<undefined> => undefined;

// Tokens need no revocation of their own, since each use of one looks up its grant.
const EMPTY_ADAPTER: Adapter = {
  upsert: doNothing,
  find: doNothing,
  findByUid: doNothing,
  findByUserCode: doNothing,
  consume: doNothing,
  destroy: doNothing,
  revokeByGrantId: doNothing,
};

/** Creates the storage of each oidc-provider model. */
export function createAdapterFactory(
  context: SignInContext,
  enforceRateLimit: EnforceRateLimit,
): AdapterFactory {
  const { settings } = context;
  const clients = createClientAdapter(context, enforceRateLimit);
  const adapters: Record<string, Adapter> = {
    // No session is stored, so every authorization request consults the app's own login.
    Session: EMPTY_ADAPTER,
    Client: clients,
    Grant: createGrantAdapter(context),
    AuthorizationCode: createCodeAdapter(context),
    AccessToken: createTableAdapter(context.accessTokens),
    RefreshToken: createRefreshTokenAdapter(context, clients),
  };
  return (model) => adapters[model] ?? createTableAdapter(new EncryptedTable(settings, model));
}

function createTableAdapter(table: EncryptedTable<AdapterPayload>): Adapter {
  return {
    ...EMPTY_ADAPTER,
    // `jti` is the token itself. Without it, not even the store and the secret together yield one.
    upsert: (id, payload, ttlSeconds) =>
      table.set(id, { ...payload, jti: undefined }, ttlSeconds! * 1000),
    async find(id) {
      const payload = await table.get(id);
      return payload && { ...payload, jti: id };
    },
    async destroy(id) {
      await table.delete(id);
    },
  };
}

interface ClientAdapter extends Adapter {
  /** Extends the lifetime of a registration that has received a token. */
  renew(clientId: string): Promise<void>;
}

function createClientAdapter(
  { settings }: SignInContext,
  enforceRateLimit: EnforceRateLimit,
): ClientAdapter {
  // Two namespaces, so that anonymous registrations cannot evict a used client from a bounded store.
  const unused = new EncryptedTable<AdapterPayload>(settings, 'registration');
  const used = new EncryptedTable<AdapterPayload>(settings, 'client');
  const find = async (id: string) => (await used.get(id)) ?? unused.get(id);
  return {
    ...EMPTY_ADAPTER,
    find,
    async upsert(id, metadata) {
      await enforceRateLimit('registration');
      await enforceRateLimit('allRegistrations', '');
      await unused.set(id, metadata, UNUSED_CLIENT_TTL_MS);
    },
    async renew(id) {
      const metadata = await find(id);
      if (metadata) await used.set(id, metadata, USED_CLIENT_TTL_MS);
    },
  };
}

function createGrantAdapter({ settings, grants }: SignInContext): Adapter {
  return {
    ...EMPTY_ADAPTER,
    async find(id) {
      const grant = await grants.find(id);
      if (!grant) return undefined;
      return {
        jti: id,
        accountId: getGrantSubject(id),
        clientId: grant.clientId,
        exp: Math.ceil(grant.expiresAt / 1000),
        resources: { [settings.resource]: grant.scopes.join(' ') },
      };
    },
    destroy: (id) => grants.revoke(getGrantSubject(id), (grant) => grant.id === id),
  };
}

function createCodeAdapter(context: SignInContext): Adapter {
  const codes = createTableAdapter(new EncryptedTable(context.settings, 'code'));
  const consumedCodes = new EncryptedTable<true>(context.settings, 'consumed-code');
  return {
    ...codes,
    // oidc-provider reads `consumed` and then writes it, which lets concurrent requests both succeed.
    async consume(id) {
      if (await consumedCodes.add(id, true, CONSUMED_CODE_TTL_MS)) return;
      const code = await codes.find(id);
      if (code) await createGrantAdapter(context).destroy(code.grantId!);
      throw new (loadOidcProvider().errors.InvalidGrant)('authorization code already consumed');
    },
  };
}

/** Its `consume` does nothing, since the provider records consumption after a refresh succeeds. */
function createRefreshTokenAdapter(
  { settings, grants, refreshRotation }: SignInContext,
  clients: ClientAdapter,
): Adapter {
  const tokens = createTableAdapter(new EncryptedTable(settings, 'refresh-token'));
  return {
    ...tokens,
    async upsert(id, token, ttlSeconds) {
      await tokens.upsert(id, token, ttlSeconds);
      await Promise.all([grants.renew(token.grantId!), clients.renew(token.clientId!)]);
    },
    async find(id) {
      const token = await tokens.find(id);
      return token && { ...token, consumed: await refreshRotation.isConsumed(token) };
    },
  };
}
