import type * as mcp from '@modelcontextprotocol/server';
import { PRINCIPAL_RULES, requireEndpoint, unwrapNestApp } from '../endpoint';
import { checkOptions, either, is } from '../options';
import type { Rules } from '../options';
import type { Principal } from '../principal';
import { filterLegacyVersions } from '../transport';
import { createInputHandler, getClientCapabilities } from './input-requests';
import type { InputOptions } from './input-requests';
import { createLegacyRequester, createModernRequester } from './requesters';
import { TestTransport } from './transport';
import type { Payload, RequestOptions } from './transport';

/**
 * The caller's principal (default: `mcp:local`, with no scopes or roles), and its responses to
 * input requests.
 *
 * @example
 * await testClient(app, { subject: 'ada', scopes: ['posts:write'], confirm: true });
 */
export interface TestClientOptions extends Partial<Principal>, InputOptions {}

type RequestMethod<Request extends { params: unknown }, Result> = (
  params: Request['params'],
  options?: RequestOptions,
) => Promise<Result>;
type ListMethod<Result> = (
  params?: { cursor?: string },
  options?: RequestOptions,
) => Promise<Result>;

/**
 * Each method has the parameters and the result of the SDK client's. A protocol error rejects with
 * its `code`.
 *
 * @example
 * await expect(client.readResource({ uri: 'blog://missing' })).rejects.toHaveProperty('code');
 */
export interface TestClient {
  listTools: ListMethod<mcp.ListToolsResult>;
  listResources: ListMethod<mcp.ListResourcesResult>;
  listResourceTemplates: ListMethod<mcp.ListResourceTemplatesResult>;
  listPrompts: ListMethod<mcp.ListPromptsResult>;
  callTool: RequestMethod<mcp.CallToolRequest, mcp.CallToolResult>;
  readResource: RequestMethod<mcp.ReadResourceRequest, mcp.ReadResourceResult>;
  getPrompt: RequestMethod<mcp.GetPromptRequest, mcp.GetPromptResult>;
  complete: RequestMethod<mcp.CompleteRequest, mcp.CompleteResult>;
  /** Cancels the calls in progress. A client that is left open does not keep the process alive. */
  close: () => Promise<void>;
}

const OPTION_RULES: Rules<TestClientOptions> = {
  ...PRINCIPAL_RULES,
  confirm: either(is.boolean, is.function),
  answer: is.function,
};

/**
 * Creates a client of the app's mounted `mcpEndpoint()` that needs no port and no token.
 *
 * @example
 * const client = await testClient(app, { scopes: ['posts:read'] });
 * const result = await client.callTool({ name: 'get_post', arguments: { id: '1' } });
 */
export async function testClient(
  app: object,
  options: TestClientOptions = {},
): Promise<TestClient> {
  checkOptions('testClient()', options, OPTION_RULES);
  const { confirm, answer, ...principal } = options;
  const endpoint = requireEndpoint(await unwrapNestApp(app), 'testClient()');
  const capabilities = getClientCapabilities({ confirm, answer });
  const handleInput = createInputHandler({ confirm, answer });
  const transport = new TestTransport(endpoint, principal, handleInput);
  const sendRequest =
    filterLegacyVersions(endpoint.settings.protocolVersions).length > 0
      ? await createLegacyRequester(transport, capabilities)
      : createModernRequester(transport, capabilities, handleInput);

  const createMethod =
    <Result>(method: string) =>
    (params?: Payload, requestOptions?: RequestOptions) =>
      sendRequest(method, params, requestOptions) as Promise<Result>;
  return {
    listTools: createMethod('tools/list'),
    listResources: createMethod('resources/list'),
    listResourceTemplates: createMethod('resources/templates/list'),
    listPrompts: createMethod('prompts/list'),
    callTool: createMethod('tools/call'),
    readResource: createMethod('resources/read'),
    getPrompt: createMethod('prompts/get'),
    complete: createMethod('completion/complete'),
    close: () => transport.close(),
  };
}
