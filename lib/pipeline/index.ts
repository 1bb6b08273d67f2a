export { Pipeline } from './pipeline';
export { isLimiter, RATE_LIMIT_RULE } from './rate-limiter';
export type { Limiter, RateWindow } from './rate-limiter';
export type { CallEvent } from './stage';
export type { TaskCaller } from './tasks/manager';
export { TASK_RULES } from './tasks/options';
export type { TaskOptions } from './tasks/options';
