/** The part of `INestApplication` that leads to its Express app. */
interface NestApplication {
  init(): Promise<unknown>;
  getHttpAdapter(): { getInstance(): unknown };
}

/**
 * If `app` is a Nest application, initializes it, which registers its routes, and returns its
 * Express app. Returns any other value unchanged.
 */
export async function unwrapNestApp(app: unknown): Promise<unknown> {
  const nestApp = app as NestApplication | null | undefined;
  if (typeof nestApp?.getHttpAdapter !== 'function') return app;
  await nestApp.init();
  return nestApp.getHttpAdapter().getInstance();
}
