import type { ClientCapabilities, InputRequest } from '@modelcontextprotocol/server';
import { sdk } from '../lazy';
import { MODERN_VERSION } from '../transport';
import type { InputHandler } from './input-requests';
import type { Payload, RequestOptions, TestTransport } from './transport';

/** Sends one request and resolves to its final result. */
export type Requester = (
  method: string,
  params?: Payload,
  options?: RequestOptions,
) => Promise<Payload>;

const CLIENT_INFO = { name: 'express-mcp-endpoint', version: '1' };

/** Performs the 2025 handshake, as the SDK's client does by default. */
export async function createLegacyRequester(
  transport: TestTransport,
  capabilities: ClientCapabilities,
): Promise<Requester> {
  await transport.sendRequest('initialize', {
    protocolVersion: sdk().LATEST_PROTOCOL_VERSION,
    capabilities,
    clientInfo: CLIENT_INFO,
  });
  transport.sendMessage({ method: 'notifications/initialized' });
  return (method, params, options) => transport.sendRequest(method, params, options);
}

/** Uses 2026-07-28, where input requests arrive in a result and the request is then retried. */
export function createModernRequester(
  transport: TestTransport,
  capabilities: ClientCapabilities,
  handleInput: InputHandler,
): Requester {
  return async (method, params, options) => {
    const _meta = {
      ...params?._meta,
      'io.modelcontextprotocol/protocolVersion': MODERN_VERSION,
      'io.modelcontextprotocol/clientInfo': CLIENT_INFO,
      'io.modelcontextprotocol/clientCapabilities': capabilities,
    };
    let retryParams = {};
    while (true) {
      const roundParams = { ...params, ...retryParams, _meta };
      const { resultType, ...result } = await transport.sendRequest(method, roundParams, options);
      if (resultType !== 'input_required') return result;
      const inputResponses: Payload = {};
      for (const [key, request] of Object.entries(result.inputRequests ?? {})) {
        inputResponses[key] = await handleInput(request as InputRequest);
      }
      retryParams = { inputResponses, requestState: result.requestState };
    }
  };
}
