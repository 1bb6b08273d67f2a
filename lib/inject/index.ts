export { getInjectionContext } from '../injection-context';
export { createInjector } from './injector';
export { InjectError } from './types';
export type { Exchange, InjectedRequest, InjectedResponse, Injector } from './types';
