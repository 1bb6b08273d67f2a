export { testClient } from './client';
export type { TestClient, TestClientOptions } from './client';
export type { RequestOptions } from './transport';
